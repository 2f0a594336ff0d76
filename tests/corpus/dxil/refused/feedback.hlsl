// -T ps_6_5
FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> feedback;
Texture2D image;
SamplerState state;
void main(float2 at : AT) { feedback.WriteSamplerFeedback(image, state, at); }
