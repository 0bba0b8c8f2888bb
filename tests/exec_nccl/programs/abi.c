/* NCCL 2.28's binary interface. This is built once against our header and once against NVIDIA's,
 * so each static check holds for both. It prints what only a run can compare. */
#include <stddef.h>
#include <stdio.h>

#include <nccl.h>

#define IS(value, wanted) _Static_assert((value) == (wanted), #value)
#define AT(type, field, offset, field_type)                                                        \
    _Static_assert(offsetof(type, field) == (offset) &&                                            \
                       __builtin_types_compatible_p(__typeof__(((type *)0)->field), field_type),   \
                   #field)
#define RETURNS(type, name, ...)                                                                   \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), type(__VA_ARGS__)) &&            \
                       __builtin_types_compatible_p(__typeof__(p##name), type(__VA_ARGS__)),       \
                   #name)
#define TAKES(name, ...) RETURNS(ncclResult_t, name, __VA_ARGS__)

IS(ncclSuccess, 0);
IS(ncclUnhandledCudaError, 1);
IS(ncclSystemError, 2);
IS(ncclInternalError, 3);
IS(ncclInvalidArgument, 4);
IS(ncclInvalidUsage, 5);
IS(ncclRemoteError, 6);
IS(ncclInProgress, 7);
IS(ncclNumResults, 8);

IS(ncclInt8, 0);
IS(ncclChar, 0);
IS(ncclUint8, 1);
IS(ncclInt32, 2);
IS(ncclInt, 2);
IS(ncclUint32, 3);
IS(ncclInt64, 4);
IS(ncclUint64, 5);
IS(ncclFloat16, 6);
IS(ncclHalf, 6);
IS(ncclFloat32, 7);
IS(ncclFloat, 7);
IS(ncclFloat64, 8);
IS(ncclDouble, 8);
IS(ncclBfloat16, 9);
IS(ncclFloat8e4m3, 10);
IS(ncclFloat8e5m2, 11);
IS(ncclNumTypes, 12);

IS(ncclSum, 0);
IS(ncclProd, 1);
IS(ncclMax, 2);
IS(ncclMin, 3);
IS(ncclAvg, 4);
IS(ncclNumOps, 5);
IS(ncclMaxRedOp, 0x7fffffff);
IS(ncclScalarDevice, 0);
IS(ncclScalarHostImmediate, 1);

IS(NCCL_VERSION(2, 28, 9), 22809);
IS(NCCL_VERSION(2, 8, 4), 2804);
IS(NCCL_VERSION_CODE / 100, 228);
IS(NCCL_UNIQUE_ID_BYTES, 128);
IS(NCCL_SPLIT_NOCOLOR + 1, 0);
IS(NCCL_CONFIG_UNDEF_INT + 0x7fffffff, -1);
IS(NCCL_CTA_POLICY_DEFAULT, 0);
IS(NCCL_CTA_POLICY_EFFICIENCY, 1);
IS(NCCL_CTA_POLICY_ZERO, 2);
IS(NCCL_WIN_DEFAULT, 0);
IS(NCCL_WIN_COLL_SYMMETRIC, 1);
IS(NCCL_WIN_REQUIRED_ALIGNMENT, 4096);
IS(NCCL_SHRINK_DEFAULT, 0);
IS(NCCL_SHRINK_ABORT, 1);

IS(sizeof(ncclResult_t), 4);
IS(sizeof(ncclDataType_t), 4);
IS(sizeof(ncclRedOp_t), 4);
IS(sizeof(ncclScalarResidence_t), 4);
IS(sizeof(ncclUniqueId), 128);
IS(_Alignof(ncclUniqueId), 1);
IS(sizeof(ncclConfig_t), 80);
IS(sizeof(ncclSimInfo_t), 24);

AT(ncclConfig_t, size, 0, size_t);
AT(ncclConfig_t, magic, 8, unsigned);
AT(ncclConfig_t, version, 12, unsigned);
AT(ncclConfig_t, blocking, 16, int);
AT(ncclConfig_t, cgaClusterSize, 20, int);
AT(ncclConfig_t, minCTAs, 24, int);
AT(ncclConfig_t, maxCTAs, 28, int);
AT(ncclConfig_t, netName, 32, const char *);
AT(ncclConfig_t, splitShare, 40, int);
AT(ncclConfig_t, trafficClass, 44, int);
AT(ncclConfig_t, commName, 48, const char *);
AT(ncclConfig_t, collnetEnable, 56, int);
AT(ncclConfig_t, CTAPolicy, 60, int);
AT(ncclConfig_t, shrinkShare, 64, int);
AT(ncclConfig_t, nvlsCTAs, 68, int);
AT(ncclConfig_t, nChannelsPerNetPeer, 72, int);
AT(ncclConfig_t, nvlinkCentricSched, 76, int);
AT(ncclSimInfo_t, estimatedTime, 16, float);

/* The tags are part of the names of C++ functions that take these. */
typedef struct ncclComm *Comm;
typedef struct CUstream_st *Stream;
typedef struct ncclWindow_vidmem *Window;
typedef struct ncclConfig_v22800 Config;

TAKES(ncclGetUniqueId, ncclUniqueId *);
TAKES(ncclCommInitRank, Comm *, int, ncclUniqueId, int);
TAKES(ncclCommInitRankConfig, Comm *, int, ncclUniqueId, int, Config *);
TAKES(ncclCommInitRankScalable, Comm *, int, int, int, ncclUniqueId *, Config *);
TAKES(ncclCommInitAll, Comm *, int, const int *);
TAKES(ncclCommSplit, Comm, int, int, Comm *, Config *);
TAKES(ncclCommFinalize, Comm);
TAKES(ncclCommDestroy, Comm);
TAKES(ncclCommAbort, Comm);
TAKES(ncclCommCount, Comm, int *);
TAKES(ncclCommUserRank, Comm, int *);
TAKES(ncclCommCuDevice, Comm, int *);
TAKES(ncclAllReduce, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t, Comm, Stream);
TAKES(ncclReduceScatter, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t, Comm, Stream);
TAKES(ncclReduce, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t, int, Comm, Stream);
TAKES(ncclAllGather, const void *, void *, size_t, ncclDataType_t, Comm, Stream);
TAKES(ncclAlltoAll, const void *, void *, size_t, ncclDataType_t, Comm, Stream);
TAKES(ncclBroadcast, const void *, void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclBcast, void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclGather, const void *, void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclScatter, const void *, void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclSend, const void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclRecv, void *, size_t, ncclDataType_t, int, Comm, Stream);
TAKES(ncclGroupStart, void);
TAKES(ncclGroupEnd, void);
TAKES(ncclRedOpCreatePreMulSum, ncclRedOp_t *, void *, ncclDataType_t, ncclScalarResidence_t, Comm);
TAKES(ncclRedOpDestroy, ncclRedOp_t, Comm);
TAKES(ncclMemAlloc, void **, size_t);
TAKES(ncclMemFree, void *);
TAKES(ncclCommRegister, Comm, void *, size_t, void **);
TAKES(ncclCommDeregister, Comm, void *);
TAKES(ncclGetVersion, int *);
TAKES(ncclCommGetAsyncError, Comm, ncclResult_t *);
RETURNS(const char *, ncclGetErrorString, ncclResult_t);
RETURNS(const char *, ncclGetLastError, Comm);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
RETURNS(void, ncclResetDebugInit, void);
TAKES(ncclCommWindowRegister, Comm, void *, size_t, Window *, int);
TAKES(ncclCommWindowDeregister, Comm, Window);
TAKES(ncclCommShrink, Comm, int *, int, Comm *, Config *, int);
TAKES(ncclCommRevoke, Comm, int);
TAKES(ncclGroupSimulateEnd, ncclSimInfo_t *);

static void print_bytes(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        printf("%02x", ((const unsigned char *)data)[i]);
    printf("\n");
}

int main(void)
{
    static ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    static ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
    /* The patch level may differ. */
    config.version /= 100;
    info.version /= 100;
    print_bytes(&config, sizeof config);
    print_bytes(&info, sizeof info);
    return 0;
}
