// The relocations that features.ll does not give. The entry stores 1, 2, 3, ... if each is applied rightly.
    .globl cruller_entry, four, fifth
cruller_entry:
    ldr x1, one
    adr x2, two
    ldrb w2, [x2]
    stp x1, x2, [x0]
    adr x1, distance
    ldr x2, [x1]
    ldr x1, [x1, x2]
    adr x2, to_slot
    ldrsw x3, [x2]
    ldr x2, [x2, x3]
    ldr x2, [x2]
    stp x1, x2, [x0, 16]
    adr x1, to_function
    ldrsw x2, [x1]
    add x1, x1, x2
    br x1
seventh:
    mov x1, 7
    str x1, [x0, 48]
    ret
    .balign 8
distance: .quad three - .
to_slot: .reloc ., R_AARCH64_GOTPCREL32, four
    .word 0
to_function: .reloc ., R_AARCH64_PLT32, fifth
    .word 0

    .section .text.second, "ax"
fifth:
    mov x1, 5
    str x1, [x0, 32]
    cbnz x1, sixth
    ret

    .section .text.third, "ax"
sixth:
    mov x1, 6
    str x1, [x0, 40]
    tbz x1, 0, seventh
    ret

    .section .rodata
    .balign 8
one: .quad 1
three: .quad 3
four: .quad 4
    .byte 9, 9, 9
two: .byte 2
