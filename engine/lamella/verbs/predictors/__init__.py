"""What `predict` and the search for wrong labels rest on: three predictors, blended and calibrated."""
