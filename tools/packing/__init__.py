"""The wheel and the archive. docs/installing.md says what they hold."""
