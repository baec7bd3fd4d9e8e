/* This CPU by its feature bits: LLVM may not know its name. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/compiler.h"
#include "core/machine.h"

static char target[1024];

static void add(const char *word) {
    size_t length = strlen(target);
    snprintf(target + length, sizeof target - length, "%s%s", length ? " " : "", word);
}

#ifdef __x86_64__
#include <cpuid.h>

enum { BASIC_ECX, MORE_EBX, MORE_ECX, EXTENDED_ECX, REGISTER_COUNT };
/* The registers that the system must save, as bits of XCR0. */
enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6, HAS_XGETBV = 1 << 27 };

static const struct {
    const char *name;
    int source, bit;
    unsigned state;
} features[] = {
    {"sse3", BASIC_ECX, 0, 0},
    {"ssse3", BASIC_ECX, 9, 0},
    {"sse4.1", BASIC_ECX, 19, 0},
    {"sse4.2", BASIC_ECX, 20, 0},
    {"popcnt", BASIC_ECX, 23, 0},
    {"lzcnt", EXTENDED_ECX, 5, 0},
    {"bmi", MORE_EBX, 3, 0},
    {"bmi2", MORE_EBX, 8, 0},
    {"avx", BASIC_ECX, 28, AVX_STATE},
    {"avx2", MORE_EBX, 5, AVX_STATE},
    {"fma", BASIC_ECX, 12, AVX_STATE},
    {"f16c", BASIC_ECX, 29, AVX_STATE},
    {"avx512f", MORE_EBX, 16, AVX512_STATE},
    {"avx512vl", MORE_EBX, 31, AVX512_STATE},
    {"avx512bw", MORE_EBX, 30, AVX512_STATE},
    {"avx512dq", MORE_EBX, 17, AVX512_STATE},
    {"avx512cd", MORE_EBX, 28, AVX512_STATE},
    {"avx512vbmi", MORE_ECX, 1, AVX512_STATE},
    {"avx512vbmi2", MORE_ECX, 6, AVX512_STATE},
    {"avx512vnni", MORE_ECX, 11, AVX512_STATE},
    {"avx512bitalg", MORE_ECX, 12, AVX512_STATE},
    {"avx512vpopcntdq", MORE_ECX, 14, AVX512_STATE},
};

static void describe(void) {
    unsigned a, b, c, d, registers[REGISTER_COUNT] = {0}, state = 0;
    add("x86_64");
    __cpuid(0, a, b, c, d);
    if (b == signature_AMD_ebx) add("amd");
    if (b == signature_INTEL_ebx) add("intel");
    __get_cpuid(1, &a, &b, &registers[BASIC_ECX], &d);
    __get_cpuid_count(7, 0, &a, &registers[MORE_EBX], &registers[MORE_ECX], &d);
    __get_cpuid(0x80000001, &a, &b, &registers[EXTENDED_ECX], &d);
    if (registers[BASIC_ECX] & HAS_XGETBV) __asm__ volatile("xgetbv" : "=a"(state), "=d"(d) : "c"(0));
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (registers[features[i].source] >> features[i].bit & 1 && (state & features[i].state) == features[i].state)
            add(features[i].name);
}
#else
#include <sys/auxv.h>

enum { ATOMICS = 1 << 8, HALF_ARITHMETIC = 3 << 9, DOT_PRODUCT = 1 << 20 };

static void describe(void) {
    unsigned long bits = getauxval(AT_HWCAP);
    add("aarch64 neon");
    if (bits & ATOMICS) add("lse");
    if ((bits & HALF_ARITHMETIC) == HALF_ARITHMETIC) add("fullfp16");
    if (bits & DOT_PRODUCT) add("dotprod");
}
#endif

/* The last level in MiB, rounded down to a power of two so that similar CPUs share their code. */
static void add_cache(void) {
    uint64_t megabytes = machine()->cache_bytes >> 20;
    if (megabytes < 2) return;
    char word[32];
    snprintf(word, sizeof word, "cache_%lu", 1ul << (63 - __builtin_clzl(megabytes)));
    add(word);
}

static void choose(void) {
    const char *chosen = secure_getenv("CRULLER_CPU_TARGET");
    if (chosen && *chosen) return add(chosen);
    describe();
    add_cache();
}

const char *cpu_target(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return target;
}

bool cpu_has(const char *feature) {
    size_t length = strlen(feature);
    for (const char *word = cpu_target(); *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");
        if (size == length && !memcmp(word, feature, length)) return true;
        word += size;
    }
    return false;
}
