"""The stage names that the learners report in `Progress.stage`."""

DYNAMICS_STAGE = "modelling the dynamics"
SEARCH_STAGE = "finding latents"
SELECTION_STAGE = "choosing the number of latents"
CLONING_STAGE = "cloning each latent"
INFERENCE_STAGE = "training the inference network"
PREDICTION_STAGE = "predicting actions"
DIAGNOSIS_STAGE = "checking the fit"
