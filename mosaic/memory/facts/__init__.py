"""The semantic tier: what is known of a person, and the words that it rests on."""
