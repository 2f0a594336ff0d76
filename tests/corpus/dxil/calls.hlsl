// -T cs_6_0
tbuffer Table : register(t0) { float4 rows[2]; };
RWByteAddressBuffer results : register(u0);
static uint counts[20] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19 };
groupshared uint before[4], words[4];

[noinline] uint root(uint x, inout uint tries)
{
    [loop] for (uint r = 0; r < 10; r++) {
        tries++;
        if (r * r >= x)
            return r;
    }
    return 99;
}

[noinline] uint twice(uint x, inout uint tries) { return root(x, tries) + 100 * root(50 * x, tries); }

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    uint tries = 0, roots = twice(i, tries);
    counts[i + 16] += 100;
    before[i] = 5;
    words[i] = i + 1;
    GroupMemoryBarrierWithGroupSync();
    words[i + 4] = 77;
    uint old;
    InterlockedAdd(words[i + 4], 9, old);
    GroupMemoryBarrierWithGroupSync();
    results.Store4(32 * i, uint4(roots, tries, counts[17] + counts[i], words[2 * i] + before[3 - i] + old));
    float x = rows[1][i];
    uint2 sum = AddUint64(uint2(0xfffffffe, 7), uint2(i, 1));
    results.Store4(32 * i + 16, uint4(asuint(x % 2.5), isfinite(x / (i & 1)), sum));
}
