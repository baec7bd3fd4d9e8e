"""What comes before the types: requirements, entry points, names, source text and decorations."""

from cruller.frontend.spirv.reader import Decoration, EntryPoint, Place, Reader, reads
from cruller.frontend.spirv.words import Refusal, require
from cruller.opencl import features
from cruller.opencl.spirv_capabilities import CAPABILITIES, SHADER_CAPABILITIES

_MAX_NAME = 4096
_KERNEL, _PHYSICAL_32, _PHYSICAL_64, _OPENCL = 6, 1, 2, 2
_SHADER = "this is a shader for a graphics API such as Vulkan, not an OpenCL kernel"
_DECORATIONS = frozenset(Decoration)
_LAST_PARAMETER_ATTRIBUTE = 7


def read_name(text: str) -> str:
    require(len(text) <= _MAX_NAME, f"a name is longer than {_MAX_NAME} characters")
    return text


@reads(Place.MODULE, Capability=17)
def _capability(reader: Reader) -> None:
    number = reader.words.word()
    require(number not in SHADER_CAPABILITIES, _SHADER)
    name = reader.choice(CAPABILITIES, "capability", number)
    offered = features.offered(features.SPIRV_CAPABILITIES, reader.options.device)
    require(name in offered, f"the capability {name} ({number}) is not supported")


@reads(Place.MODULE, Extension=10)
def _extension(reader: Reader) -> None:
    name = reader.words.text()
    require(
        name in features.offered(features.SPIRV_EXTENSIONS, reader.options.device),
        f"the extension {name[:80]!r} is not supported",
    )


@reads(Place.MODULE, ExtInstImport=11)
def _instruction_set(reader: Reader) -> None:
    id, name = reader.claim(reader.words.word()), reader.words.text()
    # Before it had a specification, the set for debug information went by the last name.
    known = name in features.SPIRV_INSTRUCTION_SETS or name.startswith("NonSemantic.") or name == "SPIRV.debug"
    require(known, f"the instruction set {name[:80]!r} is not supported")
    reader.instruction_sets[id] = name


@reads(Place.MODULE, MemoryModel=14)
def _memory_model(reader: Reader) -> None:
    addressing, memory = reader.words.word(), reader.words.word()
    require(memory == _OPENCL, _SHADER)
    require(addressing != _PHYSICAL_32, "the module has 32-bit addresses: compile it for spir64")
    require(addressing == _PHYSICAL_64, "the addressing model must be Physical64")
    reader.has_memory_model = True


@reads(Place.MODULE, EntryPoint=15)
def _entry_point(reader: Reader) -> None:
    words = reader.words
    require(words.word() == _KERNEL, _SHADER)
    function, name = words.word(), read_name(words.text())
    require(name not in reader.entry_points, f"there are two entry points named {name!r}")
    reader.entry_points[name] = EntryPoint(words, function, name)
    reader.kernel_names[function] = name


@reads(Place.MODULE, ExecutionMode=16, ExecutionModeId=331)
def _execution_mode(reader: Reader) -> None:
    modes = reader.execution_modes.setdefault(reader.words.word(), {})
    modes[reader.words.word()] = reader.words


@reads(Place.MODULE, String=7)
def _string(reader: Reader) -> None:
    id = reader.claim(reader.words.word())
    reader.strings[id] = reader.words.string()


@reads(Place.MODULE, Source=3)
def _source(reader: Reader) -> None:
    words = reader.words
    words.word(), words.word()  # language and version
    if words.left:
        file = reader.look_up(reader.strings, "a string")
        if words.left:
            reader.lines.last_source = reader.lines.sources[file] = bytearray(words.string())


@reads(Place.MODULE, SourceContinued=2)
def _source_continued(reader: Reader) -> None:
    reader.lines.last_source += reader.words.string()


@reads(Place.MODULE, Name=5)
def _name(reader: Reader) -> None:
    id = reader.words.word()
    reader.names[id] = reader.words.text()[:_MAX_NAME]


@reads(Place.ANYWHERE, Nop=0, NoLine=317, LoopControlINTEL=5887)
@reads(Place.MODULE, SourceExtension=4, MemberName=6, ModuleProcessed=330)
@reads(Place.MODULE, DecorateString=5632, MemberDecorateString=5633)
def _without_effect(reader: Reader) -> None:
    pass


@reads(Place.MODULE, Decorate=71, DecorateId=332)
def _decorate(reader: Reader) -> None:
    target, kind = reader.words.word(), reader.words.word()
    if kind == Decoration.PARAMETER_ATTRIBUTE:
        if (attribute := reader.words.word()) <= _LAST_PARAMETER_ATTRIBUTE:
            reader.parameter_attributes.setdefault(target, set()).add(attribute)
    elif kind in _DECORATIONS:
        reader.decorations.setdefault(target, {})[kind] = reader.words
        if kind == Decoration.LINKAGE:
            reader.linked_names.add(reader.words.copy().text())


@reads(Place.MODULE, MemberDecorate=72)
def _decorate_member(reader: Reader) -> None:
    struct, _, kind = (reader.words.word() for _ in range(3))
    if kind == Decoration.VOLATILE:
        reader.with_volatile_members.add(struct)


@reads(Place.MODULE, GroupMemberDecorate=75)
def _group_decorate_members(reader: Reader) -> None:
    if reader.decoration(Decoration.VOLATILE, reader.words.word()):
        reader.with_volatile_members.update(reader.words.rest()[::2])


@reads(Place.MODULE, DecorationGroup=73, AliasDomainDeclINTEL=5911, AliasScopeDeclINTEL=5912)
@reads(Place.MODULE, AliasScopeListDeclINTEL=5913)
def _only_an_id(reader: Reader) -> None:
    """Scopes of aliasing are hints."""
    reader.claim(reader.words.word())


@reads(Place.MODULE, GroupDecorate=74)
def _group_decorate(reader: Reader) -> None:
    group = reader.words.word()
    if group not in reader.defined:
        raise Refusal(f"%{group} is not a decoration group")
    decorations, attributes = reader.decorations.get(group), reader.parameter_attributes.get(group)
    for target in reader.words.rest():
        if decorations:
            reader.decorations.setdefault(target, {}).update(decorations)
        if attributes:
            reader.parameter_attributes.setdefault(target, set()).update(attributes)
