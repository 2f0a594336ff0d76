// -T cs_6_6
RWByteAddressBuffer results : register(u0);
RWTexture2D<uint64_t> nearest : register(u1);

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    if (i == 0)
        nearest[uint2(1, 0)] = 0x5ffffffff;
    AllMemoryBarrierWithGroupSync();
    InterlockedMax(nearest[uint2(0, 0)], (uint64_t)i << 32 | (9 - i));
    InterlockedAdd(nearest[uint2(1, 0)], 1);
    AllMemoryBarrierWithGroupSync();
    results.Store<uint64_t>(8 * i, nearest[uint2(i, 0)]);
}
