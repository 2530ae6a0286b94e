"""The shapes of engine code that programs are made of."""
