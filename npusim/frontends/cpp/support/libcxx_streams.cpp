// The compiled part of libc++ that streams, clocks and random devices need, as one translation unit.
#include <chrono.cpp>
#include <fstream.cpp>
#include <ios.cpp>
#include <ios.instantiations.cpp>
#include <iostream.cpp>
#include <locale.cpp>
#include <random.cpp>
