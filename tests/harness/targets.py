"""Named targets, so that what a test expects of the compiler does not depend on the machine that runs it."""

AVX2 = "x86_64 amd avx avx2 fma f16c"
AVX512 = "x86_64 intel avx avx2 fma f16c avx512f avx512vl avx512bw avx512dq"
ARM64 = "aarch64 neon"
CUDA = "cuda sm_90 sms_132"
