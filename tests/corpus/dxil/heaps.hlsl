// -T cs_6_6
RWByteAddressBuffer results : register(u0);

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    AppendStructuredBuffer<uint> list = ResourceDescriptorHeap[1];
    RWTexture2D<uint> counts = ResourceDescriptorHeap[2];
    RWTexture2D<uint2> pairs = ResourceDescriptorHeap[3];
    RWTexture2D<float> floats = ResourceDescriptorHeap[4];
    list.Append(7);
    InterlockedAdd(counts[uint2(1, 0)], i);
    pairs[uint2(i, 0)] = uint2(i, 9);
    float old;
    InterlockedExchange(floats[uint2(i, 0)], 2.5, old);
    results.Store(4 * i, asuint(old));
}
