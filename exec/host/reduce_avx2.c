#ifdef __x86_64__
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,f16c")))
#define KERNELS rondo_avx2_kernels
#define NARROWER rondo_portable_kernels
#include "exec/host/reduce_lanes.h"

#include <immintrin.h>

INLINE __m128i pack_16(U32 bits)
{
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits),
                            _mm256_extracti128_si256((__m256i)bits, 1));
}

INLINE U32 load_8(const char *from)
{
    gint64 bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (U32)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
}

INLINE void store_8(char *to, U32 bits)
{
    __m128i words = pack_16(bits);
    gint64 bytes = _mm_cvtsi128_si64(_mm_packus_epi16(words, words));
    memcpy(to, &bytes, sizeof bytes);
}

INLINE U32 load_16(const char *from)
{
    return (U32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_16(char *to, U32 bits)
{
    _mm_storeu_si128((void *)to, pack_16(bits));
}

INLINE F32 settle_float(F32 value)
{
    return _mm256_blendv_ps(value, (__m256)_mm256_set1_epi32(G_MAXINT32),
                            _mm256_cmp_ps(value, value, _CMP_UNORD_Q));
}

INLINE F32 load_half(const char *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

INLINE void store_half(char *to, F32 value)
{
    __m256 settled = (__m256)bits_of_F32(value);
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(settled, _MM_FROUND_TO_NEAREST_INT));
}

#include "exec/host/reduce_loops.h"
#endif
