// -T cs_6_2 -enable-16bit-types
struct Odd { uint16_t a, b, c; };
cbuffer Constants : register(b0) { half4 first; int16_t4 second; };
RWByteAddressBuffer results : register(u0);
RWStructuredBuffer<Odd> odds : register(u1);
RWStructuredBuffer<uint16_t4> evens : register(u2);
// A word for each would be 64 KiB.
groupshared uint16_t crowded[16384];
static const half table[4] = { 0.5, -2.0, 1024.0, 0.0001 };

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    uint16_t n = i;
    Odd odd = { n + 1, n + 0x8000, 0xffff - n };
    odds[i] = odd;
    evens[i] = uint16_t4(n, 1, 2, 0xfff0);
    crowded[16380 + i] = n + 0xab00;
    AllMemoryBarrierWithGroupSync();
    uint count, stride;
    odds.GetDimensions(count, stride);
    int16_t s = second[i];
    precise half sum = first[i] + table[i];
    results.Store4(32 * i, uint4(odds[3 - i].c, crowded[16383 - i], count, asuint16(sum)));
    results.Store4(32 * i + 16, uint4(s / (int16_t)-3, s % (int16_t)5, firstbithigh(s), reversebits((uint16_t)s)));
}
