#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
#define KERNELS rondo_avx512_kernels
#define NARROWER rondo_avx2_kernels
#include "exec/host/reduce_lanes.h"

#include <immintrin.h>

INLINE U32 load_8(const char *from)
{
    return (U32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_8(char *to, U32 bits)
{
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)bits));
}

INLINE U32 load_16(const char *from)
{
    return (U32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
}

INLINE void store_16(char *to, U32 bits)
{
    _mm256_storeu_si256((void *)to, _mm512_cvtepi32_epi16((__m512i)bits));
}

INLINE F32 settle_float(F32 value)
{
    return _mm512_mask_mov_ps(value, _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q),
                              (__m512)_mm512_set1_epi32(G_MAXINT32));
}

INLINE F32 load_half(const char *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

INLINE void store_half(char *to, F32 value)
{
    __m512 settled = settle_float(value);
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(settled, _MM_FROUND_TO_NEAREST_INT));
}

#include "exec/host/reduce_loops.h"
#endif
