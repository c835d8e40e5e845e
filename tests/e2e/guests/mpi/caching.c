static char deleted[16];
static int raised;

static int copy_next(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep) {
    *(char **)copy = (char *)value + 1;
    *keep = 1;
    return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *state) {
    strncat(state, value, 1);
    return *(char *)value == '!' ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *state) {
    /* MPI still works here. */
    return MPI_Barrier(WORLD);
}

static void on_error(MPI_Comm *comm, int *code, ...) { raised = *comm == MPI_COMM_SELF ? *code : -1; }

static void attributes(void) {
    int key, kept, plain, flag;
    char *value;
    MPI_Comm first, second;
    MPI_Datatype copy;
    MPI_Comm_create_keyval(copy_next, note_deletion, &key, deleted);
    MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, &plain, NULL);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_set_attr(first, key, "x");
    MPI_Comm_set_attr(first, key, "ab");
    MPI_Attr_put(first, plain, "p");
    MPI_Comm_dup(first, &second);
    MPI_Comm_get_attr(second, key, &value, &flag);
    CHECK(flag && *value == 'b');
    MPI_Attr_get(second, plain, &value, &flag);
    CHECK(!flag);
    kept = key;
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free(&second);
    MPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN);
    MPI_Comm_set_attr(first, kept, "!");
    CHECK(MPI_Comm_delete_attr(first, kept) == MPI_ERR_OTHER);
    CHECK(key == MPI_KEYVAL_INVALID && !strcmp(deleted, "xba!"));

    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    MPI_Type_set_attr(MPI_INT, key, deleted);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, key, &value, &flag);
    CHECK(flag && value == deleted);
    CHECK(MPI_Comm_set_attr(first, key, NULL) == MPI_ERR_KEYVAL);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void names_and_info(void) {
    char text[MPI_MAX_INFO_VAL];
    int len, flag;
    MPI_Comm copy;
    MPI_Info info, other;
    MPI_Comm_get_name(WORLD, text, &len);
    CHECK(!strcmp(text, "MPI_COMM_WORLD") && len == 14);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "mine");
    MPI_Comm_get_name(copy, text, &len);
    CHECK(!strcmp(text, "mine"));
    /* The handle is used again, and the name is not. */
    MPI_Comm_free(&copy);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_name(copy, text, &len);
    CHECK(len == 0);

    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "green");
    MPI_Info_dup(info, &other);
    MPI_Info_delete(info, "colour");
    MPI_Info_get_nkeys(info, &len);
    MPI_Info_get(other, "colour", 3, text, &flag);
    CHECK(len == 0 && flag && !strcmp(text, "gre"));
    MPI_Info_set(other, "age", "3");
    MPI_Info_get_nthkey(other, 1, text);
    CHECK(!strcmp(text, "age"));
    MPI_Type_get_name(MPI_LONG_LONG, text, &len);
    CHECK(!strcmp(text, "MPI_LONG_LONG_INT"));
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", 8, text, &flag);
    CHECK(flag && atoi(text) == size);
}

static void handlers_and_codes(void) {
    char text[MPI_MAX_ERROR_STRING];
    int class, code, found, *last, flag;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Errhandler_set(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    CHECK(MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_SELF) == MPI_ERR_RANK && raised == MPI_ERR_RANK);
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "out of cheese");
    CHECK(MPI_Comm_call_errhandler(MPI_COMM_SELF, code) == MPI_SUCCESS && raised == code);
    MPI_Error_class(code, &found);
    MPI_Error_string(code, text, &flag);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
    CHECK(found == class && *last >= code && !strcmp(text, "out of cheese"));
}

static void test(void) {
    attributes();
    names_and_info();
    handlers_and_codes();
    CHECK(MPI_Comm_f2c(MPI_Comm_c2f(WORLD)) == WORLD);
}
