/* Has Open MPI's mpirun pass unhang's variables on. */
#include "../forwarding.h"
#include "../rank.h"
#include "modules.h"

EXPORT int mca_base_var_process_env_list_from_file(char ***list) { return forward_beside_files(find_definition(__func__), list); }

EXPORT int mca_base_var_process_env_list(char *text, char ***list) { return forward_beside_env_list(find_definition(__func__), text, list); }
