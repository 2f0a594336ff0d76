// -T cs_6_6
Texture2D<float> levels : register(t0);
SamplerState nearest : register(s0);
RWByteAddressBuffer results : register(u0);

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    float2 at = 4 * uint2(i & 1, i >> 1);
    results.Store2(0, round(float2(levels.CalculateLevelOfDetail(nearest, at), levels.CalculateLevelOfDetailUnclamped(nearest, at))));
}
