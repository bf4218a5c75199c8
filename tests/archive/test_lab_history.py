"""Random histories of a lab's files, sheets and corrections, against the plain model in `lab_model`.

`LAMELLA_HISTORIES=500` makes it a long run, with new seeds.
"""

import gzip
import os
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import lamella
from tests.archive.lab_model import Item, Lab, Sample
from tests.archive.support import stock, write_stripes

FOLDERS = {"sem": "images", "ftir": "spectra"}
shelves, filed = st.sampled_from(["sem", "ftir", "hardness"]), st.sampled_from(list(FOLDERS))
picks, samples = st.integers(0, 999), st.sampled_from([f"S{n}" for n in range(4)])


def one(choices, pick):
    return sorted(choices)[pick % len(choices)]


def sample_of(name):
    return name.replace(".", "/").partition("/")[0]


class LabHistory(RuleBasedStateMachine):
    @initialize(release=st.sampled_from([None, "1-lab", "2"]))
    def begin(self, release):
        self.folder = tempfile.TemporaryDirectory()
        self.root, self.lab, self.fresh = Path(self.folder.name), Lab(), count(100)
        self.path, self.words, self.looks, self.specimens = self.root / "lab.duckdb", set(), {}, {}
        self.collections = {name: name for name in self.lab.shelves}
        if release:
            self.path.write_bytes(
                gzip.decompress(
                    Path(__file__).with_name("formats").joinpath(f"{release}.duckdb.gz").read_bytes()
                )
            )
        self.archive = lamella.connect(self.path)
        sem, ftir, _ = self.lab.shelves.values()
        for number in range(16 if release else 3):
            self.write("sem", f"S{number % 8}/{number}.png", number)
            sem.sheet[f"S{number % 8}/{number}.png"] = "ab"[number % 2]
        for number in range(8 if release == "2" else 2):
            self.write("ftir", f"S{number}.csv", number)
        if release:  # What the earlier release stored, with a label corrected.
            self.collections["sem"] = "sem" if release == "2" else "images"
            for name, label in sem.sheet.items():
                sem.items[name] = Item(sem.files[name], sample_of(name), label, heard=label)
                sem.rows_seen[name] = label, sem.items[name]
            for name in ["S0/0.png", "S0/8.png"][: int(release[0])]:
                sem.items[name].label = "mine"
        if release == "2":
            self.archive.remove(where="true", collection="hardness")
            self.archive.compact()
            self.lab.sheet = {f"S{n}": 20 + 7 * n for n in range(8)}
            self.lab.samples = {name: Sample(volts, volts) for name, volts in self.lab.sheet.items()}
            ftir.items = {name: Item(content, sample_of(name)) for name, content in ftir.files.items()}
        self.ingest("sem", "whole", 0, with_sheet=True)
        self.ingest("ftir", "whole", 0, with_sheet=False)
        self.add("hardness", "S1", labelled=True)
        self.ingest("hardness", "whole", 0, with_sheet=True)
        self.describe_samples("S0")

    def teardown(self):
        if hasattr(self, "archive"):
            self.archive.check()
            self.archive.close()
            self.folder.cleanup()

    def word(self):
        self.words.add(word := f"Qz{next(self.fresh)}Wq")
        return word

    def write(self, shelf, name, content):
        self.lab.shelves[shelf].files[name] = content
        if shelf == "sem":
            write_stripes(self.root / "images" / name, content)
        elif shelf == "ftir":
            (self.root / "spectra").mkdir(exist_ok=True)
            points = np.c_[np.arange(50), np.cos(np.arange(50) / (3 + content))]
            np.savetxt(self.root / "spectra" / name, points, delimiter=",")

    @rule(shelf=shelves, sample=samples, labelled=st.booleans())
    def add(self, shelf, sample, labelled):
        """A file may take a name that another had, or overwrite one."""
        number = next(self.fresh)
        name = {"sem": f"{sample}/{number % 2}.png", "ftir": f"{sample}.csv", "hardness": f"h{number % 5}"}[
            shelf
        ]
        self.specimens.setdefault(name, sample)
        self.write(shelf, name, number)
        if labelled:
            self.lab.shelves[shelf].sheet[name] = self.word()

    @rule(shelf=shelves, pick=picks, clear=st.booleans())
    def edit_sheet(self, shelf, pick, clear):
        own = self.lab.shelves[shelf]
        own.sheet[one(own.files, pick)] = None if clear else self.word()

    @rule(
        shelf=shelves,
        way=st.sampled_from(["whole", "link", "folder", "file"]),
        pick=picks,
        with_sheet=st.booleans(),
    )
    def ingest(self, shelf, way, pick, with_sheet):
        own, source = self.lab.shelves[shelf], self.root / FOLDERS.get(shelf, "hardness.csv")
        names, chosen = list(own.files), one(own.files, pick)
        if shelf == "hardness":
            rows = "".join(f"{n},{c}.5,{c % 7}.25,{self.specimens[n]}\n" for n, c in own.files.items())
            source.write_text("id,hv,depth,specimen\n" + rows)
        elif way == "link":
            (link := self.root / f"link{next(self.fresh)}").symlink_to(source)
            source = link
        elif way != "whole" and own.items:
            source = source / chosen if way == "file" else (source / chosen).parent
            names = [
                n
                for n in names
                if source in (self.root / FOLDERS[shelf] / n, *(self.root / FOLDERS[shelf] / n).parents)
            ]
        for name in names:
            own.store(name, self.specimens[name] if shelf == "hardness" else sample_of(name))
        for item in own.items.values():
            self.lab.samples.setdefault(item.sample, Sample())
        listed = [name for name in (names if shelf == "sem" else own.items) if name in own.sheet]
        sheet = self.root / ("sheet.csv" if shelf == "sem" else f"{shelf}_sheet.csv")
        # Rows without a file are left out, since the end of a longer path would match too.
        rows = "".join(
            f"{name},{label or ''}\n"
            for name, label in own.sheet.items()
            if name in own.files or name in own.items
        )
        sheet.write_text(
            f"file,label,operator\n{rows}".replace("\n", ",x\n").replace("operator,x", "operator")
        )
        self.archive.ingest(
            source,
            sheet=sheet if with_sheet and listed else None,
            collection=self.collections[shelf],
            curves=shelf == "ftir",
            sample={"sem": "folder", "ftir": "id", "hardness": "specimen"}[shelf],
        )
        for name in listed if with_sheet else ():
            own.read_row(name)

    @rule(
        shelf=filed, pick=picks, sample=st.integers(0, 9), sheet=st.sampled_from(["stale", "updated", "none"])
    )
    def rename(self, shelf, pick, sample, sheet):
        """To a free name, or in exchange for another file's."""
        self.ingest(shelf, "whole", 0, with_sheet=True)
        own, folder = self.lab.shelves[shelf], self.root / FOLDERS[shelf]
        old, new = one(own.files, pick), f"S{sample}/0.png" if shelf == "sem" else f"S{sample}.csv"
        names = {old: new} | ({new: old} if new in own.files else {})
        contents = {name: (folder / name).read_bytes() for name in names}
        for name in names:
            (folder / name).unlink()
        for name, content in contents.items():
            (folder / names[name]).parent.mkdir(exist_ok=True)
            (folder / names[name]).write_bytes(content)
        if new not in own.files:
            own.sheet.pop(new, None)
        self.lab.move({own.items[name]: sample_of(to) for name, to in names.items()})
        own.files, own.items = (
            {names.get(n, n): v for n, v in each.items()} for each in (own.files, own.items)
        )
        if sheet == "updated":
            own.sheet = {names.get(name, name): label for name, label in own.sheet.items()}
        self.ingest(shelf, "whole", 0, with_sheet=sheet != "none")

    def stored(self):
        return {name: item for shelf in self.lab.shelves.values() for name, item in shelf.items.items()}

    @precondition(stored)
    @rule(pick=picks, clear=st.booleans(), way=st.sampled_from(["annotate", "sql", "client"]))
    def correct_label(self, pick, clear, way):
        name, label = one(self.stored(), pick), None if clear else self.word()
        if way == "annotate":
            self.archive.annotate("label", {name: label})
        else:
            self.edit(f"UPDATE items SET label = nullif('{label}', 'None') WHERE id = '{name}'", way)
        self.stored()[name].label = label

    def edit(self, sql, way):
        if way == "sql":
            self.archive.sql(sql)
        else:
            stock(self.path, sql)
            self.archive.check(repair=True)

    @precondition(lambda self: self.lab.samples)
    @rule(pick=picks)
    def correct_sample(self, pick):
        name = one(self.lab.samples, pick)
        self.lab.samples[name].volts = next(self.fresh)
        self.archive.annotate("volts", {name: self.lab.samples[name].volts})

    @precondition(lambda self: self.lab.samples)
    @rule(sample=samples)
    def describe_samples(self, sample):
        """The sheet lists samples that are not stored, too."""
        stored = self.lab.samples
        self.lab.sheet = {name: each.heard for name, each in stored.items() if each.heard}
        self.lab.sheet |= {name: next(self.fresh) for name in (sample, min(stored), "unmeasured")}
        rows = "".join(f"{name},{volts}\n" for name, volts in self.lab.sheet.items())
        (self.root / "samples.csv").write_text("sample,volts\n" + rows)
        self.archive.ingest(sheet=self.root / "samples.csv")
        for name, volts in self.lab.sheet.items():
            if name in stored and stored[name].heard != volts:
                stored[name] = Sample(volts, volts)

    @precondition(stored)
    @rule(pick=picks, way=st.sampled_from(["remove", "sql", "client"]), of_sample=st.booleans())
    def remove(self, pick, way, of_sample):
        name = one(self.lab.samples if of_sample and self.lab.samples else self.stored(), pick)
        if way == "remove":
            self.archive.remove(name)
        else:
            self.edit(f"DELETE FROM items WHERE id = '{name}'", way)
        self.lab.samples.pop(name, None)
        for shelf in self.lab.shelves.values():
            shelf.items = {n: item for n, item in shelf.items.items() if n not in (name, f"{name}.csv")}

    @rule()
    def compact(self):
        self.archive.compact()
        for shelf in self.lab.shelves.values():
            shelf.forget_removed()
        tables = stock(self.path, "SELECT table_name FROM duckdb_tables() WHERE table_name NOT LIKE '%nodes'")
        text = (
            repr([stock(self.path, f"FROM {table}") for (table,) in tables]).encode() + self.path.read_bytes()
        )
        gone = self.words - {item.label for item in self.stored().values()}
        assert [word for word in gone if word.encode() in text] == []

    @invariant()
    def agrees_with_the_model(self):
        self.lab.drop_idle_samples()
        rows = self.archive.sql(
            """SELECT id, sample, label, volts, coalesce(y[2], vector[1]) FROM items JOIN item_keys USING (id)
            LEFT JOIN curves USING (item) JOIN features USING (item)"""
        ).fetchall()
        shown = {name: (sample, label, volts) for name, sample, label, volts, _ in rows if sample}
        assert shown == {n: (i.sample, i.label, self.lab.shown_volts(i)) for n, i in self.stored().items()}
        found = {name: (label, volts) for name, sample, label, volts, _ in rows if not sample}
        assert {n: volts for n, (_, volts) in found.items()} == {
            n: s.volts for n, s in self.lab.samples.items()
        }
        for name, (label, _) in found.items():
            assert label in (None, *(item.label for item in self.lab.members(name)))
        for name, *_, look in rows:  # Each item still holds the measurement that it was made from.
            if name in shown:
                key = name.rpartition(".")[2][0], self.stored()[name].content
                assert self.looks.setdefault(key, look) == look


LONG = int(os.environ.get("LAMELLA_HISTORIES", 0))
TestLabHistory = LabHistory.TestCase
TestLabHistory.settings = settings(
    max_examples=LONG or 5,
    stateful_step_count=30 if LONG else 12,
    derandomize=not LONG,
    phases=[Phase.generate],
)
