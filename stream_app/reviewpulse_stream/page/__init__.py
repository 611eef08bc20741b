"""The live page. It reads the published topics, so any worker shows the whole pipeline."""
