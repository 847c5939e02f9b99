"""The counting engine for plain labelled patterns: bitset domains, twins, components and a cache."""
