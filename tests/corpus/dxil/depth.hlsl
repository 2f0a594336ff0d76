// -T ps_6_0
struct Result { int4 colour : SV_Target; float depth : SV_DepthGreaterEqual; uint coverage : SV_Coverage; };

Result main(noperspective centroid float4 position : SV_Position, float2 pixel : TEXCOORD)
{
    min16int small = -pixel.x;
    Result result = { int4(small, 0, 0, 0), 0.75, pixel.x < 2 };
    return result;
}
