# The relocations that features.ll does not give. The entry stores 1, 2, 3, ... if each is applied rightly.
    .macro through_slot type, symbol, place
    .byte 0x48, 0x8b, 0x05  # mov slot(%rip), %rax
    .reloc ., \type, \symbol - 4
    .long 0
    mov (%rax), %rax
    mov %rax, 8 * \place(%rdi)
    .endm

    .globl cruller_entry, one, two, three
cruller_entry:
    through_slot R_X86_64_GOTPCREL, one, 0
    through_slot R_X86_64_GOTPCRELX, two, 1
    through_slot R_X86_64_REX_GOTPCRELX, three, 2
    lea distance(%rip), %rax
    add (%rax), %rax
    mov (%rax), %rax
    mov %rax, 8 * 3(%rdi)
    ret
distance: .quad four - .

    .section .rodata
one: .quad 1
two: .quad 2
three: .quad 3
four: .quad 4
