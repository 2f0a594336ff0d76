// -T cs_6_0
Texture2D<float> tiles : register(t0);
SamplerState nearest : register(s0);
RWByteAddressBuffer results : register(u0);

[numthreads(1, 1, 1)]
void main()
{
    uint loaded, sampled;
    float2 texels = { tiles.Load(int3(1, 0, 0), int2(0, 1), loaded), tiles.SampleGrad(nearest, 0.9, 0, 0, 0, 1, sampled) };
    results.Store4(0, uint4(texels, CheckAccessFullyMapped(loaded), CheckAccessFullyMapped(sampled)));
}
