"""The paper's evaluation of replies: generation first, and scoring apart from it."""
