#include "classes.h"

Base::Base() : inherited(6), hidden(1) {}
Base::~Base() {}

int elsewhere = 12;
