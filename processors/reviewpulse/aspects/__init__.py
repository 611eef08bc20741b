"""From tagger output to mentions: rules, spans, associations, intensity and taxonomy."""
