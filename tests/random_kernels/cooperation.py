"""Random statements in which work-items meet: barriers, exchanges through shared arrays, and collectives.

Between these statements the shared arrays are wholly set and nobody writes them, so any expression may read them.
"""

import math
from dataclasses import replace

from random_kernels import operations as op
from random_kernels.datatypes import INT, LONG, UINT, ULONG
from random_kernels.operations import assign, binary, cast, chain, element, literal, loop, query, update, when
from random_kernels.patterns import PatternStatements
from random_kernels.scope import Level
from random_kernels.syntax import Action

_COLLECTIVES = [
    f"{form}_{name}" for form in ("reduce", "scan_inclusive", "scan_exclusive") for name in ("add", "min", "max")
]


def in_step(maker):
    """For makers that need the whole group."""

    def guarded(self, scope):
        fits = self.plan.grouped and scope.level == Level.GROUP and not scope.in_exchange
        return maker(self, scope) if fits else None

    return guarded


class CooperativeStatements(PatternStatements):
    def barrier(self, space="local", scope="work_group"):
        spaces = sorted({space, self.pick([space, "local", "global"])})
        flags = " | ".join(f"CLK_{each.upper()}_MEM_FENCE" for each in spaces)
        python = f"yield '{scope}', 'barrier', {next(self.plan.numbers)}, {spaces}, None"
        return Action(f"{'sub_group_' * (scope == 'sub_group')}barrier({flags})", python)

    def _writing(self, scope):
        return replace(scope, in_exchange=True, jumps={}, unplaced_labels=[], depth=scope.depth + 1)

    def set_shared_memory(self, scope):
        function, plan, scope = self.function, self.plan, self._writing(scope)
        make = self.expressions(scope)
        statements = [
            element(plan.own_local.buffer, plan.own_local.index(function, slot)).store(7)
            for slot in ([literal(n) for n in range(plan.own_local.slots)] if plan.own_local.slots > 1 else [None])
            if plan.own_local in plan.outputs
        ]
        for tile in plan.tiles:
            value = make.convert(element(plan.inputs[0], function.linear).load(), tile.type)
            statements.append(function.tile_place(tile, function.local_linear).store(value))
        if plan.bins:
            statements += self._share_out(plan.bins.length, lambda index: [element(plan.bins, index).store(index)])
        return statements + [self.barrier(space) for space in sorted({tile.space for tile in plan.tiles})]

    def _share_out(self, count, body):
        index = self.function.declare(self.pick([INT, UINT, ULONG]))
        start, step = assign(index, self.function.local_linear), update(index, "+", self.function.items)
        return loop(start, binary(index, "<", count), step, body(index))

    @in_step
    def make_barrier(self, scope):
        return [self.barrier(self.pick(["local", "global"]))]

    @in_step
    def make_exchange(self, scope):
        """Each item, or some, or one, writes a place of a shared array; then they read others'."""
        function, tile, writing = self.function, self.pick(self.plan.tiles), self._writing(scope)
        own, items = function.local_linear, function.items
        index = self.pick(
            [own, own, chain(items, "-", 1, "-", own), chain(own, "+", 3, "%", items), function.transposed]
        )
        value, before = function.declare(tile.type), self.block(writing, 1) * self.pick([0, 1])
        write = function.tile_place(tile, index).store(value)
        uniform = self.expressions(writing, Level.GROUP)
        write = self.pick(
            [
                write,
                write,
                when(self.expressions(writing).condition(), [write]),
                when(
                    binary(own, "==", uniform.index_below(items)), [function.tile_place(tile, literal(0)).store(value)]
                ),
            ]
        )
        neighbour = self.pick([chain(own, "+", 1, "%", items), literal(0), self.expressions(scope).index_below(items)])
        return [
            assign(value, self.some_value(scope, tile.type)),
            self.barrier(tile.space),
            *before,
            write,
            self.barrier(tile.space),
            *self.observe(function.tile_place(tile, neighbour).load()),
        ]

    @in_step
    def make_tree(self, scope):
        function, tile = self.function, self.pick(self.plan.tiles)
        own, items, span = function.local_linear, function.items, function.declare(self.pick([INT, UINT]))
        target, form = own, self.random.randrange(3)
        if form == 0:
            first = 1 << max(math.prod(self.plan.local) - 1, 1).bit_length() - 1
            steps, active = (assign(span, first), binary(span, ">", 0), update(span, ">>", 1)), binary(own, "<", span)
        else:
            steps = assign(span, 1), binary(span, "<", items), update(span, "*", 2)
            active = chain(own, "%", binary(span, "*", 2), "==", 0)
            if form == 2:
                target = chain(span, "*", 2, "*", own)
                active = binary(target, "<", items)
        place, partner = function.tile_place(tile, target), binary(target, "+", span)
        add = place.store(binary(place.load(), "+", function.tile_place(tile, partner).load()))
        body = [when(op.logical(active, "&&", binary(partner, "<", items)), [add]), self.barrier(tile.space)]
        total = self.observe(function.tile_place(tile, literal(0)).load())
        return [self.barrier(tile.space), *loop(*steps, body), *self.pick([total, [when(op.negation(own), total)]])]

    @in_step
    def make_scan(self, scope):
        function, tile = self.function, self.pick(self.plan.tiles)
        own, span, carried = function.local_linear, function.declare(INT), function.declare(tile.type)
        place, earlier = function.tile_place(tile, own), function.tile_place(tile, binary(own, "-", span))
        body = [
            assign(carried, op.choice(binary(own, ">=", span), earlier.load(), 0)),
            self.barrier(tile.space),
            place.store(binary(place.load(), "+", carried)),
            self.barrier(tile.space),
        ]
        steps = assign(span, 1), binary(span, "<", function.items), update(span, "<<", 1)
        return loop(*steps, body) + self.observe(place.load())

    @in_step
    def make_butterfly(self, scope):
        """Items meet the one whose id differs in some bits, as in a sorting network."""
        function, tile, bits = self.function, self.pick(self.plan.tiles), self.function.declare(INT)
        own, partner = function.local_linear, function.declare(function.local_linear.type)
        mine, other = function.tile_place(tile, own), function.tile_place(tile, partner)
        exists, carried = binary(partner, "<", function.items), function.declare(tile.type)
        swap = [assign(carried, other.load()), other.store(mine.load()), mine.store(carried)]
        leads = op.logical(op.logical(exists, "&&", binary(partner, ">", own)), "&&", self._writing_condition(scope))
        body = [
            assign(partner, binary(own, "^", bits)),
            when(exists, self.observe(other.load())),
            self.barrier(tile.space),
            when(leads, swap),
            self.barrier(tile.space),
        ]
        return loop(
            assign(bits, self.pick([1, 3, 8])), binary(bits, "<", 40), update(bits, "*", self.pick([2, 3])), body
        )

    def _writing_condition(self, scope):
        return self.pick([literal(1), self.expressions(self._writing(scope)).condition(1)])

    @in_step
    def make_copy_in(self, scope):
        function, tile, make = self.function, self.pick(self.plan.tiles), self.expressions(scope, Level.GROUP)
        count, base = op.builtin("min", function.items, make.bound()), chain(function.group, "*", make.bound())

        def copy(index):
            value = element(self.pick(self.plan.inputs), binary(base, "+", index)).load()
            return [function.tile_place(tile, index).store(make.convert(value, tile.type))]

        read = function.tile_place(tile, self.expressions(scope).index_below(function.items)).load()
        return [self.barrier(tile.space), *self._share_out(count, copy), self.barrier(tile.space), *self.observe(read)]

    @in_step
    def make_read_bins(self, scope):
        if not self.plan.bins:
            return None
        index = binary(self.function.local_linear, "%", self.plan.bins.length)
        return [self.barrier(), *self.observe(element(self.plan.bins, index).load()), self.barrier()]

    def _collective(self, scope, among, level):
        name, type = (
            self.pick([*_COLLECTIVES, "broadcast", "broadcast", "any", "all"]),
            self.pick([UINT, ULONG, INT, LONG]),
        )
        value, c = self.some_value(scope, type.unsigned if "add" in name else type), f"{among}_{name}($0)"
        if name in ("any", "all"):
            value, c = self.expressions(scope).condition(), f"{c} != 0"
        elif name == "broadcast":
            c = f"{among}_broadcast($0{', 0' * (1 if among == 'sub_group' else len(self.plan.size))})"
        result, small = self.function.declare(value.type), self.function.declare(INT)
        python = f"{result.c} = yield '{among}', '{name}', {next(self.plan.numbers)}, '{value.type}', $0"
        statements = [Action(f"{result.c} = {c}", python, (value,)), *self.observe(result)]
        after = scope.knowing(small, Level.ITEM if "scan" in name else max(level, scope.level))
        return [*statements, assign(small, binary(result, "&", 7)), *self.block(after, 1)]

    @in_step
    def make_collective(self, scope):
        return self._collective(scope, "work_group", Level.GROUP) if "collectives" in self.plan.features else None

    def _has_sub_group(self, scope):
        return "sub_groups" in self.plan.features and scope.level <= Level.SUB_GROUP

    def make_sub_group(self, scope):
        return self._collective(scope, "sub_group", Level.SUB_GROUP) if self._has_sub_group(scope) else None

    def make_sub_group_exchange(self, scope):
        if not self._has_sub_group(scope):
            return None
        own, lane = cast(self.function.local_linear, UINT), query("sub_group_local_id", type=UINT)
        partner = chain(
            own, "-", lane, "+", chain(lane, "+", self.pick([1, 5]), "%", query("sub_group_size", type=UINT))
        )
        return [
            element(self.plan.lanes, own).store(self.some_value(scope, UINT)),
            self.barrier(scope="sub_group"),
            *self.observe(element(self.plan.lanes, partner).load()),
            self.barrier(scope="sub_group"),
        ]
