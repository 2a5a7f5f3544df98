enum e : uint8_t { A = sizeof(twin), B = (char) -1 & 7, C = offsetof(struct pair, b) + RED };
