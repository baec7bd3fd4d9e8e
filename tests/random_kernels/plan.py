"""The choices that hold for a whole random kernel, or for one of its functions: launch, parameters, variables."""

import itertools
import math
import struct
from dataclasses import dataclass

from random_kernels import operations as op
from random_kernels.case import LOOSE
from random_kernels.datatypes import CHAR, DOUBLE, FLOAT, INT, LONG, NARROW, SHORT, UCHAR, UINT, ULONG, USHORT, WIDE
from random_kernels.expressions import VECTORS
from random_kernels.operations import binary, cast, chain, literal, named, query
from random_kernels.program import RECORD_FORMAT, Alias, Buffer, LocalArray, RecordValue, Scalar
from random_kernels.scope import Known, Level, PrivateArray
from random_kernels.syntax import Declaration

# How often each kind is chosen. Every kernel leaves some kinds out and favours others, so that rare mixtures occur.
WEIGHTS = {
    "index": dict(
        shifted=5, lowered=3, summed=2, reversed=2, strided=3, rows=3, narrowed=3, overflowed=1, clamped=4, wrapped=3,
        masked=3, flipped=2, divided=2, gathered=2, chosen=1, scattered=1,
    ),
    "condition": dict(guard=5, indices=2, range=2, periodic=2, limit=1, real=1, logical=2, data=3),
    "load": dict(plain=8, guarded=3, either=1, bytes=1, vload=1, private=3, record=1, given=1, own=2, shared=5),
    "value": dict(load=7, index=2, converted=2, chosen=1, arithmetic=4, builtin=1, division=1, test=1),
    "statement": dict(
        observe=8, assign=6, store=4, vector_store=1, private_store=3, record_store=1, component=1, loose=2, atomic=2,
        branch=6, guard=3, loop=5, sweep=2, pointer_walk=1, switch=1, jump=5, tangle=1, late_use=1, call=1,
        barrier=2, exchange=3, tree=1, scan=1, copy_in=1, read_bins=1, collective=1, sub_group=3, sub_group_exchange=1,
        fields=4, row_walk=2, turned=2, unflatten=2, butterfly=2,
    ),
}  # fmt: skip
_SUB_BUFFER_ALIGNMENT = 512


@dataclass(frozen=True)
class Output:
    """A buffer in which each work-item owns some slots."""

    buffer: Buffer | LocalArray
    layout: str
    slots: int
    step: int
    alias: Alias | Buffer | None = None
    shift: int = 0

    def index(self, function, slot):
        is_local = self.buffer.space == "local"
        owner, count = (function.local_linear, function.items) if is_local else (function.linear, function.total)
        owner = {
            "reversed": chain(count, "-", 1, "-", owner),
            "rotated": chain(owner, "+", self.step, "%", count),
            "turned": function.transposed if is_local else function.turned,
            "flipped": binary(owner, "^", self.step),
            "narrowed": cast(binary(owner, "+", 256 - self.step), UCHAR if function.plan.total <= 256 else USHORT),
        }.get(self.layout, owner)
        if slot is None:
            return owner
        return (
            chain(slot, "*", count, "+", owner) if self.layout == "planes" else chain(owner, "*", self.slots, "+", slot)
        )


class Plan:
    def __init__(self, random, features, focus=()):
        self.random, self.numbers = random, itertools.count()
        self.features = {feature for feature in sorted(features) if random.random() < 0.6}
        self.reals = (FLOAT, DOUBLE) if "doubles" in self.features else (FLOAT,)
        self.weights = {
            table: {kind: weight * random.choice([0.02, 0.02, 1, 1, 1, 4]) for kind, weight in kinds.items()}
            for table, kinds in WEIGHTS.items()
        }
        self.weights["statement"] |= dict.fromkeys(focus, 60)
        self._choose_launch()
        self.parameters, self.helpers = [], []
        self._choose_scalars()
        self._choose_buffers()
        self.tiles, self.bins = [], None
        if self.grouped:
            self._choose_shared_memory()

    def choose(self, table):
        return self.random.choices(list(self.weights[table]), self.weights[table].values())[0]

    def _add(self, parameter):
        self.parameters.append(parameter)
        return parameter

    def _choose_launch(self):
        pick = self.random.choice
        self.grouped = "barriers" in self.features
        if not self.grouped:
            self.features -= {"sub_groups", "collectives"}
        shapes = [
            [pick([1, 2, 3, 5, 7, 8, 13, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 64, 65, 100, 128, 256])],
            [pick([1, 2, 3, 4, 7, 8, 8, 16, 16, 19, 32]), pick([1, 2, 3, 4, 8, 16])],
            [pick([1, 2, 4, 5, 8, 16, 17]), pick([1, 2, 3, 4]), pick([1, 2, 3])],
        ]
        local = pick([shapes[0], *shapes, shapes[0], shapes[1]])
        local[-1] = min(local[-1], 256 // math.prod(local[:-1]))
        size = list(local)
        for dimension in range(len(size)):
            size[dimension] *= pick([count for count in (1, 2, 2, 3, 5) if count == 1 or count * math.prod(size) < 400])
        self.ragged = "non_uniform" in self.features and self.random.random() < 0.4
        if self.ragged:
            size = [each + self.random.randrange(min(step, 20)) for each, step in zip(size, local, strict=True)]
        self.size, self.local, self.total, self.offset = tuple(size), tuple(local), math.prod(size), None
        if not self.grouped and self.random.random() < 0.4:
            self.local = None
        if self.random.random() < 0.3:
            far = [(1 << 31) - 9, (1 << 32) - 21, (1 << 31) - (1 << 24) - 500] * ("far_offsets" in self.features)
            self.offset = tuple(pick([0, 1, 3, 16, 100, 250, *far]) for _ in size)

    def _choose_scalars(self):
        pick, width = self.random.choice, self.size[0]

        def scalar(name, type, value):
            self._add(Scalar(name, type, value))
            return named(name, type)

        self.bounds = [
            scalar("n", pick([INT, INT, UINT, ULONG]), max(1, width - pick([0, 0, 1, 2, 3, 9, 17, width // 2]))),
            scalar("m", pick(WIDE), pick([1, 2, 4, 8, 16, 32, 5, 11, 37, self.total])),
        ]
        self.strides = [scalar("stride", INT, pick([0, 1, 1, 1, 2, 3, -1])), scalar("few", INT, pick([0, 1, 2, 3, 6]))]
        self.scalars = [Known(each, Level.GROUP, is_index=True) for each in self.bounds + self.strides]
        for name, type in [("key", pick(WIDE)), ("tiny", pick(NARROW))]:
            self.scalars.append(Known(scalar(name, type, type.wrap(self.random.getrandbits(64))), Level.GROUP))
        self.scalars.append(Known(scalar("scale", FLOAT, self.random.randint(-99, 99) / 32), Level.GROUP))
        if "vectors" in self.features:
            self.scalars.append(Known(scalar("corner", UINT * 4, (3, 1 << 31, 7, self.total)), Level.GROUP))
        self._add(RecordValue("given", tuple(self.random.getrandbits(bits) for bits in (8, 32, 32, 32, 16, 64))))

    def _buffer(self, name, type, **details):
        edge = self.random.choice(["end", "end", "start"]) if "guard_pages" in self.features else None
        details = {"salt": self.random.getrandbits(16), "edge": edge, "restrict": self.random.random() < 0.2} | details
        return self._add(Buffer(name, type, **details))

    def _choose_buffers(self):
        pick = self.random.choice
        types = [*WIDE, *NARROW, *self.reals, FLOAT]
        types += [UINT * 4, FLOAT * 4, FLOAT * 2, UCHAR * 4, UINT * 8, USHORT * 8] * ("vectors" in self.features)
        self.result, self.loose = self._buffer("result", UINT), self._buffer(LOOSE, FLOAT)
        self.inputs = [
            self._buffer(f"in{number}", type, written=False, space=pick(["global"] * 3 + ["constant"] * (number > 1)))
            for number, type in enumerate([UINT, UINT, pick(types), pick(types)])
        ]
        self.index_inputs = [
            self._buffer("ramp", pick([INT, INT, SHORT, LONG]), written=False, pattern="ramp"),
            self._buffer("small", pick([INT, UINT, CHAR, UCHAR]), written=False, pattern="small"),
        ]
        self.runs = self._buffer("runs", pick([UINT, FLOAT, UCHAR, SHORT]))
        self.run_length = pick([2, 3, 4, 8])
        self.counters = self._buffer("counters", pick([UINT, INT]))
        self.tally = self._buffer("tally", UINT)
        self.tallied = pick([(), ("counters",), ("bins",), ("counters", "bins")])  # every update of these, or none
        self.atomic_kind = pick(["add", "add", "inc", "sub", "min", "max", "and", "or", "xor"])
        self.outputs = [self._output(self._buffer("out0", pick(types)))]
        if "overlap" in self.features:
            buffer = self._buffer("out1", pick([UINT, ULONG, FLOAT, USHORT]), restrict=False, edge=None)
            shift = pick([0, 0, _SUB_BUFFER_ALIGNMENT * 8 // buffer.type.bits])
            alias = self._add(Alias("twin", buffer, shift)) if pick([1, 1, 0]) else self._buffer("twin", buffer.type)
            self.outputs += [self._output(buffer, alias=alias, shift=shift)] * 2

    def _output(self, buffer, **details):
        layouts = ["plain", "plain", "planes", "planes", "reversed", "rotated", "turned"]
        layouts += ["flipped", "narrowed"] * (buffer.space == "global")
        pick = self.random.choice
        return Output(buffer, pick(layouts), pick([1, 1, 2, 3, 4, 4, 9]), pick([1, 2, 5, 16, 21]), **details)

    def _choose_shared_memory(self):
        pick, items = self.random.choice, math.prod(self.local)

        def local(name, type, length):
            return self._add(LocalArray(name, type, length, is_argument=pick([True, False])))

        types = [UINT, UINT, ULONG, USHORT, UCHAR, FLOAT] + [UINT * 2, FLOAT * 4] * ("vectors" in self.features)
        self.tiles = [local("tile", pick(types), items)]
        self.tiles += pick([[], [], [local("tile2", pick(types), items)], [self._buffer("commons", UINT)]])
        if "atomics" in self.features:
            self.bins = local("bins", self.counters.type, 8)
        self.lanes = local("lanes", UINT, items)
        self.own_local = self._output(local("mine", pick(types), 9 * items))
        self.outputs += [self.own_local] * pick([0, 1])


class FunctionPlan:
    def __init__(self, plan, is_kernel):
        self.plan, self.is_kernel, self.random = plan, is_kernel, plan.random
        self.declarations, self.known = [], list(plan.scalars)
        self.hash = self.declare(UINT, literal(1, UINT) if is_kernel else named("first", UINT), "hash")
        self.loose = self.declare(FLOAT, literal(0.5, FLOAT), "drift")
        self._declare_ids()
        if plan.grouped:
            self._declare_group_ids()
        self._declare_variables()
        self._declare_private_memory()

    def declare(self, type, value=0, name=None):
        """A variable of the whole function, so that no jump passes its declaration. None leaves it unset."""
        variable = named(name or f"v{next(self.plan.numbers)}", type)
        if value is None:
            self.declarations.append(Declaration(variable.c, f"{type} {variable.c};"))
        else:
            setting = op.assign(variable, value)
            self.declarations.append(Declaration(variable.c, f"{type} {setting.text('c')};", setting.text("python")))
        return variable

    def _index(self, name, value, level, type=None):
        variable = self.declare(type or self.random.choice([INT, INT, INT, UINT, UINT, ULONG, LONG]), value, name)
        self.known.append(Known(variable, level, is_index=True))
        return variable

    def _flattened(self, positions, sizes):
        flat = positions[-1]
        for position, size in zip(positions[-2::-1], sizes[-2::-1], strict=True):
            flat = chain(flat, "*", cast(size, flat.type), "+", cast(position, flat.type))
        return flat

    def _product(self, name):
        sizes = [query(name, dimension) for dimension in range(len(self.plan.size))]
        return sizes, chain(*[part for size in sizes for part in ("*", size)][1:])

    def _declare_ids(self):
        plan, positions = self.plan, []
        for dimension, name in enumerate("xyz"[: len(plan.size)]):
            id = position = query("global_id", dimension)
            if plan.offset:
                type = self.random.choice([UINT, ULONG])
                position = binary(cast(id, type), "-", cast(query("global_offset", dimension), type))
            elif plan.grouped and not plan.ragged and self.random.random() < 0.3:
                start = binary(query("group_id", dimension), "*", query("local_size", dimension))
                position = binary(start, "+", query("local_id", dimension))
            positions.append(self._index(name, position, Level.ITEM))
            is_near = not plan.offset or plan.offset[dimension] < 1000
            self.known.append(Known(cast(id, self.random.choice(WIDE)), Level.ITEM, is_index=is_near))
        self.x, self.positions = positions[0], positions
        self.known += [Known(self.x, Level.ITEM, is_index=True)] * 2
        sizes, total = self._product("global_size")
        self.linear = self._index("linear", self._flattened(positions, sizes), Level.ITEM)
        self.turned = self._flattened(positions[::-1], sizes[::-1])
        self.total = self.declare(self.linear.type, total, "total")
        self.known.append(Known(sizes[0], Level.GROUP, is_index=True))
        self.known.append(Known(query("global_id", chain(positions[0], "%", 3)), Level.ITEM))
        self.known.append(Known(query("work_dim", type=UINT), Level.GROUP, is_index=True))

    def _declare_group_ids(self):
        plan, dimensions = self.plan, range(len(self.plan.size))
        ids = [self._index("l" + "xyz"[each], query("local_id", each), Level.ITEM) for each in dimensions]
        groups = [self._index("g" + "xyz"[each], query("group_id", each), Level.GROUP) for each in dimensions]
        sizes, items = self._product("local_size")
        self.local_linear = self._index("place", self._flattened(ids, sizes), Level.ITEM)
        self.transposed = self._flattened(ids[::-1], sizes[::-1])
        is_literal = not plan.ragged and self.random.random() < 0.4
        self.items = self._index(
            "items", math.prod(plan.local) if is_literal else items, Level.GROUP, self.local_linear.type
        )
        self.group = self._index("group", self._flattened(groups, self._product("num_groups")[0]), Level.GROUP)
        # The same in a whole group, though no compiler need see that.
        self.known.append(Known(op.opaque(binary(ids[0], "/", sizes[0])), Level.GROUP, is_index=True))
        self.known.append(Known(op.opaque(binary(query("global_id", 0), "-", ids[0])), Level.GROUP))
        if "sub_groups" in plan.features:
            levels = {"sub_group_id": Level.SUB_GROUP, "sub_group_size": Level.SUB_GROUP}
            levels |= {"sub_group_local_id": Level.ITEM, "num_sub_groups": Level.GROUP}
            self.known += [Known(query(name, type=UINT), level, is_index=True) for name, level in levels.items()]

    def _declare_variables(self):
        pick, plan = self.random.choice, self.plan
        if not self.is_kernel:
            self.known.append(Known(named("second", INT), Level.ITEM, is_index=True))
        self.known.append(Known(self.hash, Level.ITEM))
        types = [*WIDE, *WIDE, *NARROW, *plan.reals, FLOAT, *(VECTORS * ("vectors" in plan.features))]
        levels = [Level.ITEM] * 3 + [Level.GROUP] + [Level.SUB_GROUP] * ("sub_groups" in plan.features)
        starts = [each for each in self.known if each.is_index]
        for _ in range(self.random.randint(1, 5)):
            variable = self.declare(pick(types), self.random.randint(0, 9))
            self.known.append(Known(variable, pick(levels), is_variable=True))
        for _ in range(self.random.randint(0, 2)):
            level = pick(levels)
            variable = self.declare(pick([INT, INT, LONG, SHORT]), pick([e for e in starts if e.level <= level]).value)
            self.known.append(Known(variable, level, is_index=True, is_variable=True))

    def _declare_private_memory(self):
        pick = self.random.choice
        self.private_arrays, self.unset_arrays = [] if self.is_kernel else [PrivateArray("lent", UINT, 8)], []
        other = pick([(UINT, 8), (UINT, 8), (UCHAR, 16), (SHORT, 24), (ULONG, 6), (UINT, 20), (UINT * 4, 3)])
        for name, (type, length) in zip(["words", "spare"], [(UINT, 8), other], strict=True):
            array, c = PrivateArray(name, type, length), f"{type} {name}[{length}] __attribute__((aligned(16)))"
            values = [self.random.randrange(100) for _ in range(pick([0, 1, length, length]))]
            contents = [None] * (length * type.count * type.bits // 8)
            if values:
                c += f" = {{{', '.join(literal(value, type).text('c') for value in values)}}}"
                parts = [value for value in values + [0] * (length - len(values)) for _ in range(type.count)]
                contents = struct.pack(f"{len(parts)}{type.code}", *parts)
            else:
                self.unset_arrays.append(array)
            self.private_arrays.append(array)
            self.declarations.append(Declaration(name, c + ";", f"{name} = Private({contents!r})"))
        contents = struct.pack(RECORD_FORMAT, 1, 2, 3, 4, 5, 6) + bytes(64)
        c = "Record records[3] = {{1, {2, 3, 4}, 5, 6}};"
        self.declarations.append(Declaration("records", c, f"records = Private({contents!r})"))

    def tile_place(self, tile, index):
        """An element of an array that the group shares, in local or in global memory."""
        if tile.space == "global":
            index = chain(self.group, "*", math.prod(self.plan.local), "+", index)
        return op.element(tile, index)
