"""A plain model of what an archive must hold: dictionaries, with no SQL and no files.

Every label that is typed or written is a new word, so the model can tell a repeated row by its word alone.
"""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Item:
    content: int
    sample: str
    label: str | None = None
    volts: int | None = None
    """Its own. Without one it shows its sample's."""
    heard: str | None = None
    """The label that the sheet last gave it."""


@dataclass
class Sample:
    volts: int | None = None
    heard: int | None = None


@dataclass
class Shelf:
    """One collection, with its files and its sheet."""

    files: dict[str, int] = field(default_factory=dict)
    sheet: dict[str, str | None] = field(default_factory=dict)
    items: dict[str, Item] = field(default_factory=dict)
    rows_seen: dict[str, tuple[str | None, Item]] = field(default_factory=dict)
    """The sheet as it was last read: each row's label, and the item that it was about."""
    unknown: set[str] = field(default_factory=set)
    """Rows that `compact` has forgotten."""

    def store(self, name, sample):
        if name not in self.items:
            self.items[name] = Item(self.files[name], sample)
            self.rows_seen.pop(name, None)
            self.unknown.discard(name)
        self.items[name].content = self.files[name]

    def read_row(self, name):
        item, label = self.items[name], self.sheet[name]
        is_repeated = name in self.rows_seen and self.rows_seen[name][0] == label
        if is_repeated and name not in self.unknown:
            return
        if name not in self.unknown and label != item.heard and (label or item.label == item.heard):
            item.label = label
        self.unknown.discard(name)
        item.heard, self.rows_seen[name] = label, (label, item)

    def forget_removed(self):
        gone = {name for name, (_, item) in self.rows_seen.items() if item not in self.items.values()}
        self.unknown |= gone & self.items.keys()
        self.rows_seen = {name: row for name, row in self.rows_seen.items() if name not in gone}


class Lab:
    def __init__(self):
        self.shelves = {"sem": Shelf(), "ftir": Shelf(), "hardness": Shelf()}
        self.samples, self.sheet = {}, {}

    def members(self, sample):
        return [
            item for shelf in self.shelves.values() for item in shelf.items.values() if item.sample == sample
        ]

    def move(self, moves):
        """Items go to other samples, since their files were renamed."""
        moves = {item: new for item, new in moves.items() if item.sample != new}
        whole = {
            i.sample: new
            for i, new in moves.items()
            if all(moves.get(o) == new for o in self.members(i.sample))
        }
        whole = {old: new for old, new in whole.items() if old in self.samples}
        if not all(new in whole or new not in self.samples for new in whole.values()):
            whole = {}
        before = dict(self.samples)
        self.samples = {whole.get(name, name): sample for name, sample in before.items()}
        for item, new in moves.items():
            self.samples.setdefault(new, Sample(before.get(item.sample, Sample()).volts))
            item.sample = new

    def drop_idle_samples(self):
        self.samples = {n: s for n, s in self.samples.items() if s.volts is not None or self.members(n)}

    def shown_volts(self, item):
        return item.volts if item.volts is not None else self.samples.get(item.sample, Sample()).volts
