/* The corners of C that leave their own marks in LLVM's text. It prints what it computes. */
#include <complex.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__asm__(".globl from_assembly\n.pushsection .rodata\nfrom_assembly: .long 77\n.popsection");
extern const int from_assembly;

struct flags { unsigned low : 3; int middle : 11; unsigned long high : 40; };
struct __attribute__((packed)) tight { char tag; double value; };
struct node { struct node *next; const char *name; union { int whole; float real; }; long rest[]; };
struct large { long words[9]; };
typedef float float4 __attribute__((vector_size(16)));

static struct node last = {0, "a \"b\" ; %c @d !1 \\ \xff\n", {.real = 2.5f}};
struct node first = {&last, "first", {7}};
static int table[100] = {[3] = 4, [99] = -1}, *inside = &table[99];
static long distance = sizeof(struct node), address = (long)&first + 1;
_Thread_local int per_thread = 5;
__attribute__((section("cruller_data"), used, aligned(64))) static int placed = 9;
extern int absent(void) __attribute__((weak));
int café = 3;
static jmp_buf escape;
static int started;

__attribute__((constructor)) static void start(void) { started = 1; }

static double total(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--) sum += va_arg(list, int) * va_arg(list, double);
    va_end(list);
    return sum;
}

int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int also_compare(const void *, const void *) __attribute__((alias("compare")));
__attribute__((noinline, cold, annotate("ours"))) static void leave(int code) { longjmp(escape, code); }

__attribute__((noinline)) struct large doubled(struct large value) {
    for (int i = 0; i < 9; i++) value.words[i] *= 2;
    return value;
}

__attribute__((noinline)) static int duff(int count) {
    int rounds = (count + 3) / 4, steps = 0;
    switch (count % 4) {
    case 0: do { steps += 1;
    case 3: steps += 10;
    case 2: steps += 100;
    case 1: steps += 1000; } while (--rounds > 0);
    }
    return steps;
}

__attribute__((noinline)) int interpret(const char *code) {
    static const void *handlers[] = {&&add, &&twice, &&stop};
    int value = 0;
    goto *handlers[*code++ - '0'];
add: value += 3; goto *handlers[*code++ - '0'];
twice: value *= 2; goto *handlers[*code++ - '0'];
stop: return value;
}

int main(int count, char **words) {
    struct flags flags = {5, -1000, 1ul << 39};
    struct tight tight = {'t', 1.5};
    flags.middle += count;
    printf("%u %d %lu %c %g\n", flags.low, flags.middle, (unsigned long)flags.high, tight.tag, tight.value);
    printf("%zu %g %d %ld %d\n", strlen(first.next->name), last.real, *inside, distance, (int)(address - (long)&first));
    printf("%d %d %d %d %d %d\n", per_thread++, placed, absent == 0, café, started, from_assembly);

    int sorted[count + 40];
    for (int i = 0; i < count + 40; i++) sorted[i] = i * 7919 % 101;
    qsort(sorted, count + 40, sizeof *sorted, also_compare);
    printf("%d %g %d %d\n", sorted[20], total(2, 1, 0.5, 3, 2.0), duff(count + 6), interpret("01012"));

    int through;
    __asm__ volatile("" : "=r"(through) : "0"(count + 41) : "memory");
    atomic_int shared = 1;
    int expected = atomic_fetch_add(&shared, count) + count;
    atomic_thread_fence(memory_order_seq_cst);
    printf("%d %d\n", through, atomic_compare_exchange_strong(&shared, &expected, 9) + shared);

    volatile long double third = 1.0L / 3;
    double complex root = csqrt(-4.0 * count) * (1 + I);
    unsigned __int128 wide = ((unsigned __int128)count << 100) / (count + 2);
    float4 lanes = {1, 2, 3, count};
    lanes = __builtin_shufflevector(lanes, lanes * lanes, 7, 6, 1, 0);
    int product;
    printf("%.18Lf %g %lu %g %g %d\n", third, creal(root), (unsigned long)(wide >> 64), lanes[1], -INFINITY,
           __builtin_mul_overflow(count + 99999, 99999, &product));

    if (__builtin_expect(!setjmp(escape), 1)) leave(3);
    printf("%ld %d\n", doubled((struct large){{1, 2, 3, 4, 5, 6, 7, 8, count}}).words[8], words != 0);
    return 0;
}
