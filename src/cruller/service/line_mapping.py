"""Moves the lines of a module's debug information from a program's source to the files that it was read from.

    !7 = !DILocation(line: 12, scope: !5)    =>    !7 = !DILocation(line: 10, scope: !9)
                                                   !9 = !DILexicalBlockFile(scope: !5, file: !8, discriminator: 0)

A `#line` in the source would do the same, but it changes `__LINE__` and `__FILE__`, and a comment hides it.
"""

import os
import re
from collections.abc import Mapping, Sequence

from cruller.frontend.source_files import Part, place_in_file
from cruller.ir.metadata import escape, unescape

FILE_NODE = re.compile(r'!DIFile\(filename: "([^"]*)"[^\n]*')
_NODE = re.compile(r"^!(\d+) = (.*)", re.MULTILINE)
_FILE_FIELD = re.compile(r"(?<=\bfile: !)\d+")
_SCOPE_FIELD = re.compile(r"(?<=\bscope: !)\d+")
_LINE_FIELD = re.compile(r"(?:(?<=\bline: )|(?<=\bscopeLine: ))\d+")


def file_node(path: str) -> str:
    return f'!DIFile(filename: "{escape(os.fsencode(path))}", directory: "")'


def file_name(node: re.Match[str]) -> str:
    """Of a match of FILE_NODE."""
    return os.fsdecode(unescape(node[1]))


def with_lines_in_files(text: str, parts: Mapping[str, Sequence[Part]]) -> str:
    """`parts` has those of each source, by its name."""
    if not any(parts.values()):
        return text
    mapping = _Mapping(dict(_NODE.findall(text)), parts)
    text = _NODE.sub(lambda node: f"!{node[1]} = {mapping.moved(node[2])}", text)
    return text + "".join(f"\n!{number} = {node}" for node, number in mapping.added.items()) + "\n"


class _Mapping:
    def __init__(self, nodes: Mapping[str, str], parts: Mapping[str, Sequence[Part]]) -> None:
        files = {number: match for number, node in nodes.items() if (match := FILE_NODE.match(node))}
        self._nodes, self._parts = nodes, {number: parts.get(file_name(match), ()) for number, match in files.items()}
        self._first_free = 1 + max(map(int, nodes), default=0)
        self.added: dict[str, str] = {}

    def _add(self, node: str) -> str:
        return self.added.setdefault(node, str(self._first_free + len(self.added)))

    def _place(self, node: str, file: str) -> tuple[str, int]:
        """The number of the file that holds the node's line, and the line's shift."""
        line = _LINE_FIELD.search(node)
        found = line and place_in_file(self._parts.get(file, ()), int(line[0]))
        return (self._add(file_node(found[0])), found[1] - int(line[0])) if line and found else (file, 0)

    def moved(self, node: str) -> str:
        # A location has no file but its scope's.
        scope = _SCOPE_FIELD.search(node) if "!DILocation(" in node else None
        owner = self._nodes[scope[0]] if scope else node
        if not (former := _FILE_FIELD.search(owner)):
            return node
        file, shift = self._place(node, former[0])
        if scope and file != self._place(owner, former[0])[0]:
            block = self._add(f"!DILexicalBlockFile(scope: !{scope[0]}, file: !{file}, discriminator: 0)")
            node = _SCOPE_FIELD.sub(block, node)
        return _LINE_FIELD.sub(lambda line: str(max(int(line[0]) + shift, 0)), _FILE_FIELD.sub(file, node))
