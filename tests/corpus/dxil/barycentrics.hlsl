// -T ps_6_4 -denorm preserve
float4 main(float3 weights : SV_Barycentrics, noperspective centroid float3 flat : SV_Barycentrics1,
    nointerpolation float2 corner : CORNER, nointerpolation uint plain : PLAIN, uint rate : SV_ShadingRate,
    uint inner : SV_InnerCoverage, out uint stencil : SV_StencilRef) : SV_Target
{
    stencil = rate + inner + plain;
    precise float exact = mad(weights.x, GetAttributeAtVertex(corner, 2).y, flat.z);
    return float4(exact, corner.x * flat.y, 0, 1);
}
