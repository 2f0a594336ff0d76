// -T ps_6_6
// Its input is register 1 of a vertex shader in DXBC.
float4 main(float4 position : SV_Position, float2 pixel : TEXCOORD, uint view : SV_ViewID) : SV_Target
{
    uint2 p = pixel;
    if (p.x & p.y & 1)
        discard;
    // The helpers must leave this loop too, for the derivative after it.
    uint turns = 0;
    [loop] for (;;) {
        [branch] if (WaveIsFirstLane()) {
            turns = WaveActiveCountBits(true);
            break;
        }
    }
    uint helpers = WaveActiveSum((uint)IsHelperLane());
    // Only the discarded pixel is sure to be a helper: an edge may cross the quad.
    uint opposite = QuadReadAcrossDiagonal((uint)IsHelperLane()) & ~(p.x | p.y) & 1;
    return float4(turns, helpers + view, ddx_fine(pixel.x * pixel.y), opposite);
}
