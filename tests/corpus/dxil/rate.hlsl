// -T vs_6_4 -denorm ftz
float4 main(float4 position : POSITION, uint view : SV_ViewID, out uint rate : SV_ShadingRate) : SV_Position
{
    rate = WaveReadLaneFirst(view);
    return 2 * position;
}
