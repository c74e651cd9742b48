extern "C" void hold(void *keep);
extern "C" void escape(void *addresses);

// Its members are described only where its first virtual function is defined.
struct Base {
  Base();
  virtual ~Base();
  int inherited;
  int hidden;
};

extern int elsewhere;
