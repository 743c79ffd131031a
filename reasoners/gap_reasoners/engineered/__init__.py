"""The baseline `--model engineered`: fixed features and sensors, written for each benchmark."""
