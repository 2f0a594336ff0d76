// -T cs_6_6
ByteAddressBuffer operands : register(t0);
RWByteAddressBuffer results : register(u0);

static uint at;
void put(uint64_t value) { results.Store<uint64_t>(at, value); at += 8; }

// One quad fits a wave of any size.
[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    uint64_t x = operands.Load<uint64_t>(8 * i);
    at = 88 * i;
    put(WaveActiveProduct(x)); put(WavePrefixProduct(x)); put(WavePrefixSum(x));
    put(WaveActiveMin(x)); put(WaveActiveMin((int64_t)x)); put(WaveActiveMax((int64_t)x));
    put(WaveMatch(x >> 32).x); put(WaveMultiPrefixProduct(x, i & 1 ? 0xfffffffa : 5));
    put(WaveActiveSum((double)(uint)x)); put(QuadReadLaneAt(x, 3 - i));
    put(WaveActiveAllEqual(x) + 2 * WaveActiveAllEqual(x & 1));
}
