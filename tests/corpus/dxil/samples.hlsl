// -T ps_6_0
Texture2DMS<float4> many : register(t0);
RasterizerOrderedByteAddressBuffer results : register(u0);

float4 main(float4 position : SV_Position, uint sample : SV_SampleIndex) : SV_Target
{
    if (any((uint2)position.xy))
        return 0;
    uint width, height, count;
    many.GetDimensions(width, height, count);
    float2 own = 16 * GetRenderTargetSamplePosition(sample), other = 16 * many.GetSamplePosition(3 - sample);
    results.Store4(32 * sample, int4(own, other));
    results.Store4(32 * sample + 16, uint4(count + 10 * GetRenderTargetSampleCount(), width, 10 * position.x, height));
    return 1;
}
