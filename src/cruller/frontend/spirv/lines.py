"""Line tables, from OpLine. In a module that has none, an instruction's word offset stands in for its line."""

from cruller.ir.metadata import Metadata, escape
from cruller.ir.values import Function, Module

WORDS_FILE = b"<SPIR-V word>"
_MAX_COLUMN = 0xFFFF


class Lines:
    def __init__(self) -> None:
        self.sources: dict[bytes, bytearray] = {}  # the files whose text the module holds
        self.last_source = bytearray()
        self.by_offset = True
        self._files: dict[bytes, Metadata] = {}
        self._unit = Metadata.of(
            "distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !0, isOptimized: true, "
            "emissionKind: LineTablesOnly)",
            self._file(WORDS_FILE),
        )
        self._type = Metadata.of("!DISubroutineType(types: !0)", Metadata.of("!{}"))
        self._scopes: dict[bytes, Metadata] = {}
        self._subprogram = self._unit

    def _file(self, name: bytes) -> Metadata:
        if name not in self._files:
            self._files[name] = Metadata.of(f'!DIFile(filename: "{escape(name)}", directory: "")')
        return self._files[name]

    def begin_function(self, function: Function, name: str, file: bytes, line: int) -> Metadata:
        """Gives the location of the function's start."""
        self._subprogram = Metadata.of(
            f'distinct !DISubprogram(name: "{escape(name.encode())}", scope: !0, file: !0, line: {line}, type: !1, '
            "spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2)",
            *(self._file(file), self._type, self._unit),
        )
        function.metadata = [*function.metadata, ("dbg", self._subprogram)]
        self._scopes = {file: self._subprogram}
        return self.location(file, line, 0)

    def location(self, file: bytes, line: int, column: int) -> Metadata:
        if file not in self._scopes:
            text = "!DILexicalBlockFile(scope: !0, file: !1, discriminator: 0)"
            self._scopes[file] = Metadata.of(text, self._subprogram, self._file(file))
        column = column if column <= _MAX_COLUMN else 0
        return Metadata.of(f"!DILocation(line: {line}, column: {column}, scope: !0)", self._scopes[file])

    def finish(self, module: Module) -> None:
        module.named_metadata["llvm.dbg.cu"] = Metadata.of("!{!0}", self._unit)
        version = Metadata.of('!{i32 2, !"Debug Info Version", i32 3}')
        module.named_metadata["llvm.module.flags"] = Metadata.of("!{!0}", version)
