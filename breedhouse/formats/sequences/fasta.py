"""Genomes as FASTA, plain or gzip; and tags written as FASTA."""

import codecs
import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.streams import chunks, first_bytes

MAX_BYTES = 32 << 30
_NAME = re.compile(r"(?i)\.(fasta|fa|fna|fas)(\.\w+)?$")
_BASES = b"ACGTURYSWKMBDHVNX"
_NO_BASES = b" \t\r\n"


def is_fasta(path: Path) -> bool:
    """By its first line, or else by its name, so that a damaged FASTA file is refused as one."""
    return first_bytes(path, limit=MAX_BYTES).lstrip().startswith(b">") or bool(_NAME.search(path.name))


def genome_name(file: str) -> str:
    return _NAME.sub("", Path(file).name)


def read_genome(path: Path, copy: Callable[[bytes], object] = len) -> pd.DataFrame:
    """The `chrom` and `length` of each sequence. `copy` is given the genome with its sequences named s0, s1, …"""
    pieces = chunks(path, limit=MAX_BYTES)
    first = next(pieces, b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if not first.startswith(b">"):
        raise InputError("it does not start with `>`, as FASTA does", "Save it as plain or gzip FASTA", "line 1")
    names: list[str] = []
    lengths: list[int] = []
    rest = b""
    for piece in chain([first], pieces, [b"\n"]):
        data, at, rest = rest + piece, 0, b""
        while at < len(data):
            if data[at] != ord(">"):
                end = data.find(b">", at) % (len(data) + 1)
                bases = _checked(data[at:end], names[-1])
                lengths[-1] += len(bases)
                copy(bases + b"\n" if bases else b"")
            elif end := data.find(b"\n", at) + 1:
                copy(b">s%d\n" % len(names))
                names.append((data[at + 1 : end].decode(errors="replace").split() or [f"#{len(names) + 1}"])[0])
                lengths.append(0)
            elif len(rest := data[at:]) > 1 << 20:
                raise InputError("a header is longer than 1 MiB", "Save the file with ordinary line ends")
            else:
                break
            at = end
    sequences = pd.DataFrame({"chrom": names, "length": lengths})
    if not sequences["length"].any():
        raise InputError("it has headers but no bases", "Copy the file again")
    if len(twice := sequences.loc[sequences["chrom"].duplicated(), "chrom"]):
        raise InputError(f"two sequences are named {twice.iloc[0]!r}", "Make the first word of each header unique")
    return sequences


def fasta_text(records: Iterable[tuple[str, str]]) -> bytes:
    """From pairs of header and sequence."""
    return "".join(f">{' '.join(header.split())}\n{sequence}\n" for header, sequence in records).encode()


def _checked(text: bytes, name: str) -> bytes:
    bases = text.translate(None, _NO_BASES).upper().replace(b"-", b"N")
    if stray := bases.translate(None, _BASES):
        cause = f"{chr(stray[0])!r} is not a base"
        raise InputError(cause, "Use the genome's DNA, not its proteins", f"sequence {name[:40]!r}")
    return bases
