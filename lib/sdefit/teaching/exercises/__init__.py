"""The checks behind the code exercises: one module a chapter, and one for the projects."""
