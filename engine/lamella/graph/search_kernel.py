"""Early-stopping Dijkstra, in the subset of Python that Numba compiles.

This one source runs interpreted, where a search is cheaper than loading the compiler, or compiled.
"""

import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Ints32, Mask

# Rows of the scratch arrays. A settled node is known by its rank, the order in which it was settled.
HEAP_KEY, SETTLED_LENGTH, FOUND_LENGTH = range(3)
HEAP_ENTRY, SETTLED_NODE, NEXT_EDGE, FOUND_ITEM = range(4)


def heap_sink(keys: Floats, entries: Ints, size: int, key: float, entry: int) -> None:
    """Replace the top of a binary min-heap."""
    slot, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += keys[child + 1] < keys[child]  # A branch here would be mispredicted half the time.
        if key <= keys[child]:
            break
        keys[slot], entries[slot] = keys[child], entries[child]
        slot, child = child, 2 * child + 1
    keys[slot], entries[slot] = key, entry


def heap_push(keys: Floats, entries: Ints, size: int, key: float, entry: int) -> None:
    """Add to a heap that holds `size` entries."""
    slot = size
    while slot > 0 and key < keys[(slot - 1) >> 1]:
        parent = (slot - 1) >> 1
        keys[slot], entries[slot] = keys[parent], entries[parent]
        slot = parent
    keys[slot], entries[slot] = key, entry


def search(
    starts: Ints,
    targets: Ints32,
    lengths: Floats32,
    item_starts: Ints32,
    items: Ints32,
    seeds: Ints32,
    seed_lengths: Floats,
    allowed: Mask,
    excluded: int,
    k: int,
    radius: float,
    reals: Floats,
    wholes: Ints,
    settled: Mask,
) -> tuple[int, int]:
    """Find the k allowed items with the shortest paths from the seeds, no longer than `radius`.

    Node i holds `items[item_starts[i]:item_starts[i + 1]]`, ascending. An empty `allowed` allows all.
    Returns how many items were found and how many nodes were settled; both stand in the scratch rows.

    Edges are sorted by length, so the heap holds one entry a settled node: its shortest edge not yet tried
    (Spira's variant). Edges longer than the answer are never read.
    """
    keys, settled_length, found_length = reals[HEAP_KEY], reals[SETTLED_LENGTH], reals[FOUND_LENGTH]
    entries, next_edge, found_item = wholes[HEAP_ENTRY], wholes[NEXT_EDGE], wholes[FOUND_ITEM]
    settled_node = wholes[SETTLED_NODE]
    size = found = rank = 0
    for seed in range(len(seeds)):
        heap_push(keys, entries, size, np.float64(seed_lengths[seed]), -1 - seed)
        size += 1

    while size > 0 and keys[0] <= radius:
        length, parent = keys[0], entries[0]
        edge = end = 0
        if parent < 0:
            node = seeds[-1 - parent]
        else:
            node = targets[next_edge[parent]]
            edge, end = next_edge[parent] + 1, starts[settled_node[parent] + 1]
            while edge < end and settled[targets[edge]]:
                edge += 1
        if edge < end:
            next_edge[parent] = edge
            heap_sink(keys, entries, size, settled_length[parent] + lengths[edge], parent)
        else:
            size -= 1
            heap_sink(keys, entries, size, keys[size], entries[size])
        if settled[node]:
            continue

        settled[node] = True
        settled_node[rank], settled_length[rank] = node, length
        edge, end = starts[node], starts[node + 1]
        while edge < end and settled[targets[edge]]:
            edge += 1
        if edge < end:
            next_edge[rank] = edge
            heap_push(keys, entries, size, length + lengths[edge], rank)
            size += 1
        rank += 1

        for entry in range(item_starts[node], item_starts[node + 1]):
            item = items[entry]
            if item == excluded or (len(allowed) > 0 and not allowed[item]):
                continue
            slot = found  # Ties go in item order, whichever node was settled first.
            while slot > 0 and found_length[slot - 1] == length and found_item[slot - 1] > item:
                found_item[slot] = found_item[slot - 1]
                slot -= 1
            if slot >= k:
                break
            found_item[slot], found_length[found] = item, length
            found = min(found + 1, k)
        if found == k:
            radius = length

    for visited in range(rank):
        settled[settled_node[visited]] = False
    return found, rank


def search_many(
    starts: Ints,
    targets: Ints32,
    lengths: Floats32,
    item_starts: Ints32,
    items: Ints32,
    seed_starts: Ints,
    seeds: Ints32,
    seed_lengths: Floats,
    allowed: Mask,
    excluded: Ints,
    radius: float,
    reals: Floats,
    wholes: Ints,
    settled: Mask,
    found_items: Ints,
    found_lengths: Floats,
    counts: Ints,
) -> None:
    """`search` from each run of seeds, into one row of the outputs each; their width is k."""
    for row in range(len(counts)):
        first, beyond = seed_starts[row], seed_starts[row + 1]
        found, _ = search(
            starts, targets, lengths, item_starts, items, seeds[first:beyond], seed_lengths[first:beyond],
            allowed, excluded[row], found_items.shape[1], radius, reals, wholes, settled,
        )  # fmt: skip
        counts[row] = found
        for slot in range(found):
            found_items[row, slot] = wholes[FOUND_ITEM, slot]
            found_lengths[row, slot] = reals[FOUND_LENGTH, slot]


def lower_bounds(landmarks: Floats, node: int, goal: int, home: int) -> tuple[float, float]:
    """By the triangle inequality, no paths from the node to these two are shorter."""
    ahead = behind = 0.0
    for landmark in range(landmarks.shape[1]):
        here = landmarks[node, landmark]
        ahead = max(ahead, abs(here - landmarks[goal, landmark]))
        behind = max(behind, abs(here - landmarks[home, landmark]))
    return ahead, behind


def meet(
    starts: Ints,
    targets: Ints32,
    lengths: Floats32,
    landmarks: Floats,
    slack: float,
    doors: tuple[Ints32, Ints32],
    door_lengths: tuple[Floats, Floats],
    reached: Floats,
    parents: Ints32,
    touched: Ints32,
    keys: Floats,
    entries: Ints,
) -> int:
    """Search from both ends, and return a node on a shortest path.

    Each end joins the graph at some nodes, its doors. `landmarks[node]` are path lengths to a few nodes, or
    none. Their lower bounds steer each end toward the other's first door (Goldberg and Harrelson's ALT), and
    `slack` covers their rounding. The scratch arrays have a row an end. `parents` lead from the returned node
    to a door of each end, whose own is -1. `reached` is infinite before and after.

    Where rounding in the landmarks drowns the edges, nodes are opened over and over. It then returns -1.
    """
    sizes, counts, ends = np.zeros(2, np.int64), np.zeros(2, np.int64), (int(doors[0][0]), int(doors[1][0]))
    savings = np.zeros(2)  # The most by which another door can beat the bound to the first.
    best, meeting, opened = np.inf, ends[0], 0
    for side in range(2):
        for slot in range(len(doors[side])):
            door, length = int(doors[side][slot]), np.float64(door_lengths[side][slot])
            reached[side, door], parents[side, door], touched[side, slot] = length, -1, door
            ahead, behind = lower_bounds(landmarks, door, ends[1 - side], ends[side])
            heap_push(keys[side], entries[side], slot, length + (ahead - behind) / 2, door)
            savings[side] = max(savings[side], behind - length)
            if length + reached[1 - side, door] < best:
                best, meeting = length + reached[1 - side, door], door
        sizes[side] = counts[side] = len(doors[side])

    while sizes[0] > 0 and sizes[1] > 0 and keys[0, 0] + keys[1, 0] < best + slack:
        side = 0 if counts[0] <= counts[1] else 1
        heap_keys, heap_entries, near, far = keys[side], entries[side], reached[side], reached[1 - side]
        home, goal = ends[side], ends[1 - side]
        key, node, size = heap_keys[0], heap_entries[0], sizes[side] - 1
        heap_sink(heap_keys, heap_entries, size, heap_keys[size], heap_entries[size])
        length, (ahead, behind) = near[node], lower_bounds(landmarks, node, goal, home)
        current = key <= length + (ahead - behind) / 2
        promising = length + ahead - savings[1 - side] < best + slack
        opened += current
        if opened > counts[0] + counts[1]:
            meeting = -1
            break
        for edge in range(starts[node], starts[node + 1] if current and promising else 0):
            neighbour, through = int(targets[edge]), length + lengths[edge]
            if through >= best:
                break
            if through < near[neighbour]:
                if near[neighbour] == np.inf:
                    touched[side, counts[side]] = neighbour
                    counts[side] += 1
                near[neighbour], parents[side, neighbour] = through, node
                if through + far[neighbour] < best:
                    best, meeting = through + far[neighbour], neighbour
                ahead, behind = lower_bounds(landmarks, neighbour, goal, home)
                if size == len(heap_keys):
                    raise MemoryError("The search's heap is full.")
                heap_push(heap_keys, heap_entries, size, through + (ahead - behind) / 2, neighbour)
                size += 1
        sizes[side] = size

    for side in range(2):
        for slot in range(counts[side]):
            reached[side, touched[side, slot]] = np.inf
    return meeting


def shorten(
    starts: Ints,
    targets: Ints32,
    lengths: Floats32,
    reached: Floats,
    first: int,
    beyond: int,
    keys: Floats,
    entries: Ints,
) -> None:
    """Lower the path lengths in `reached` by every way that leads over the nodes `first` to `beyond`.

    Those are the source itself, or nodes that were added since. The search stops wherever it brings no gain.
    """
    size = 0
    for node in range(first, beyond):
        for edge in range(starts[node], starts[node + 1]):
            reached[node] = min(reached[node], reached[targets[edge]] + lengths[edge])
        heap_push(keys, entries, size, reached[node], node)
        size += 1
    while size > 0:
        length, node, size = keys[0], entries[0], size - 1
        heap_sink(keys, entries, size, keys[size], entries[size])
        for edge in range(starts[node], starts[node + 1] if length == reached[node] else 0):
            if length + lengths[edge] < reached[targets[edge]]:
                reached[targets[edge]] = length + lengths[edge]
                heap_push(keys, entries, size, length + lengths[edge], int(targets[edge]))
                size += 1
