// -T cs_6_6
Texture2D<float> levels : register(t0);
SamplerState nearest : register(s0);
RWByteAddressBuffer results : register(u0);

[numthreads(6, 4, 2)]
void main(uint3 id : SV_DispatchThreadID, uint3 local : SV_GroupThreadID, uint i : SV_GroupIndex)
{
    float product = id.x * id.y + 100 * id.z, plane = 3 * id.x + 5 * id.y;
    // Two texels of the first level for each thread.
    float2 at = local.xy / 2.0;
    results.Store4(32 * i, uint4(ddx_fine(product), ddy_fine(product), ddx_coarse(plane), ddy_coarse(plane)));
    results.Store4(32 * i + 16, uint4(levels.Sample(nearest, at), levels.SampleBias(nearest, at, 1), QuadReadAcrossDiagonal(i), product));
}
