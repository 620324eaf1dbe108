/* What the parts of the parser share. */
#ifndef TENON_TEXT_PARSER_H
#define TENON_TEXT_PARSER_H

#include "ir/closure.h"
#include "support/text.h"
#include "text/lexer.h"
#include "text/scope.h"
#include "text/syntax.h"

typedef struct Parser {
    Context *ctx;
    const char *path, *source;
    const Token *token; /* the next one */
    int depth;          /* of nesting */
    Map functions;      /* by name: those read so far */
    StringVector function_names;
    Map reducers;     /* by name */
    Map data;         /* by the text of their number: the blocks that hold large constants */
    Map graph_starts; /* by name: the first token of each fn or recursive kernel, which can be used before it is read */
    Map declared;     /* by name: the signatures of those that were */
    Map layouts;      /* by function, and by value that is one: its type as it was written */
    Map tuples;       /* by the variable that stands for one: its parts */
    Map untyped;      /* the variables of local functions that cannot call themselves, for want of a result type */

    /* Of the function being read. */
    Scope scope;
    VECTOR(const Token *) bound_tensors; /* the names in its @buffer annotations */
    bool in_signature;                   /* where an unknown name is a new size */
    const Origin *sources;               /* the model nodes that the statement comes from, or NULL */
    struct Body *body;                   /* the innermost braces of a graph */
} Parser;

/* An expression. A bare number has no type, and so no node, until its use settles one. */
typedef struct Value {
    const Token *start;
    const Node *node;
    const Token *number;
    bool negative;
    uint64_t nan_fraction;
} Value;

typedef VECTOR(Value) ValueVector;

/* What is between the braces of a graph or of a lambda. */
typedef struct Body {
    Trace trace;
    bool may_have_effects;
    Value result;
} Body;

/* What is between a call's brackets. */
typedef struct Arguments {
    ValueVector values;
    Ints attributes[MAX_ATTRIBUTES];
    bool given[MAX_ATTRIBUTES];
    Nodes shape;
    DType dtype;
    const Node *length;
    const char *text;
    bool has_shape, has_dtype, has_length, has_text;
} Arguments;

/* parse.c */
bool parse_common_annotation(Parser *parser, Function *function); /* after "@": false unless "from" or "properties" */
void check_sizes(Parser *parser, const Function *function, int scope_mark);
const Function *find_function(Parser *parser, const char *name); /* one above, or any fn of the module; or NULL */

/* parser.c. `text` is a word or a symbol, which a string never matches. */
Parser start_parser(Context *ctx, const char *path, Bytes source); /* sets ctx->origin */
bool is_token(const Token *token, const char *text);
bool is_name(const Token *token);
bool accept_token(Parser *parser, const char *text);
void expect_token(Parser *parser, const char *text);
const Token *expect_name(Parser *parser, const char *what);
const char *expect_dotted_name(Parser *parser, const char *what); /* such as threadIdx.x or shared.dyn */
const char *expect_string(Parser *parser, const char *what);
int64_t expect_integer(Parser *parser);
bool more_items(Parser *parser, const char *closer, int count); /* takes the comma before an item, or the closer */
bool accept_key(Parser *parser, const char *key);               /* takes "key =" */
void enter_nesting(Parser *parser);
void leave_nesting(Parser *parser);
const Origin *point_at(Parser *parser, const Token *token); /* where new nodes and the builder's errors come from */
_Noreturn void fail_at(Parser *parser, const Token *token, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void fail_expected(Parser *parser, const char *what);
const char *suggest_variable(Parser *parser, const Token *name, bool tensor); /* as suggest_name does */
const char *suggest_callee(Parser *parser, const Token *name, bool functions, unsigned op_traits);
const Origin *parse_sources(Parser *parser);
const Origin *begin_statement(Parser *parser); /* returns the sources that held before it */
void skip_sources(Parser *parser);

/* parse_binding.c */
void parse_binding(Parser *parser, Function *function);        /* what follows "@buffer" */
void check_bindings(Parser *parser, const Function *function); /* once the signature is read */

/* parse_constant.c */
bool at_number(const Parser *parser);
Value parse_number(Parser *parser);
bool is_real_number(Value value);
Scalar number_value(Parser *parser, Value number, DType dtype);
void parse_constant(Parser *parser);
State parse_state(Parser *parser); /* what follows "state" */
void collect_data(Parser *parser);
void skip_data(Parser *parser);

/* parse_expression.c. `expected` is the type for a bare number, or ANY_DTYPE. */
Value parse_value(Parser *parser, Precedence loosest);
const Node *settle(Parser *parser, Value value, DType expected);
const Node *settle_as(Parser *parser, Value value, const Type *type); /* a scalar fills a tensor type */
const Node *parse_index(Parser *parser);
const Node *parse_condition(Parser *parser);
Nodes parse_indices(Parser *parser);
const Node *parse_buffer(Parser *parser);
const Node *parse_let(Parser *parser, const Token **name); /* what follows "let", up to the end of its value */
const Type *parse_type(Parser *parser);
const Type *parse_tensor_type(Parser *parser);
const Node *parse_tensor_declaration(Parser *parser); /* "name: type", as a variable that is not yet in scope */

/* parse_blocks.c: after the keyword, which is `start`. */
const Node *parse_block_statement(Parser *parser, const Token *start);
const Node *parse_init(Parser *parser, const Token *start);
const Node *parse_promise(Parser *parser, const Token *start);
const Node *parse_match(Parser *parser, const Token *start);

/* parse_call.c */
Nodes settle_operands(Parser *parser, Op op, const Value *values, int count);
const Node *build_operation(Parser *parser, const Token *place, Node draft);
Arguments *parse_call_arguments(Parser *parser, const Token *callee, Op op, int operand_count);
void complete_draft(Parser *parser, const Token *callee, Arguments *arguments, Node *draft); /* with the defaults */
Value parse_call(Parser *parser);
LoopKind parse_loop_kind(Parser *parser);
Ints parse_attribute_value(Parser *parser, AttributeKind kind);

/* parse_tuple.c */
bool is_tuple(Value value);
bool is_function_value(Value value);
Value make_tuple(Parser *parser, const Token *start, ValueVector parts);
ValueVector tuple_parts(const Parser *parser, Value tuple);
ValueVector tuple_leaves(Parser *parser, const Value *values, int count);
Types flat_types(Context *ctx, Types layouts);
Types flat_results(Context *ctx, Types layouts); /* where a scalar is a tensor of rank 0 */
int leaf_count(Context *ctx, const Type *layout);
const char *leaf_name(Context *ctx, const char *name, int position, int count);
const Type *layout_of(Parser *parser, Value value);
const Type *result_layout(Context *ctx, const Type *function_layout);
Value group_leaves(Parser *parser, const Token *start, const Type *layout, Nodes leaves);
Nodes declare_leaves(Parser *parser, const Token *name, const Type *layout); /* variables, with the name in scope */
Nodes settle_leaves(Parser *parser, Value value, Types types, const char *what);
Value settle_layout(Parser *parser, Value value, const Type *layout);
Value parse_tuple_part(Parser *parser, Value tuple); /* what follows "." */
void parse_graph_let(Parser *parser);                /* what follows "let", up to the end of its value */
const Type *parse_compound_type(Parser *parser);     /* the layout of a tuple or a function */

/* parse_lambda.c */
bool at_function(const Parser *parser);
bool at_lambda(const Parser *parser); /* at one without a name */
const Node *parse_lambda(Parser *parser);
void parse_local_function(Parser *parser);
Value parse_choice(Parser *parser); /* after the keyword */
Value parse_while(Parser *parser);

/* parse_closure.c. A layout or a wanted type may be NULL. */
Value call_results(Parser *parser, const Token *place, const Node *call, const Type *layout);
const Node *settle_argument(Parser *parser, Value value, const Type *wanted); /* a scalar becomes a tensor of rank 0 */
const Node *adapt_function(Parser *parser, Value value, const Type *wanted);  /* if it is pure, or leaves sizes open */
Value function_by_name(Parser *parser, const Token *name, const Function *function);
Value parse_function_call(Parser *parser, const Token *name, const Function *callee); /* these four start at "(" */
Value parse_invocation(Parser *parser, Value function);
Value parse_functional(Parser *parser, const Token *callee, Op op);
Value parse_gradient(Parser *parser, const Token *callee);

/* parse_tiles.c: after the keyword, which is `start`. */
const Node *parse_tile_statement(Parser *parser, const Token *start);

/* parse_graph.c, parse_stages.c, parse_schedule.c, parse_loops.c: from the opening brace to the closing one. */
void parse_graph_body(Parser *parser, Function *graph);
void parse_statements(Parser *parser, Body *body);
void note_effect(Parser *parser, const Token *place, const Node *call);
const Node *parse_stages(Parser *parser, Nodes outputs);
Schedule parse_schedule(Parser *parser);
Step parse_step(Parser *parser);
const Node *parse_block(Parser *parser);
bool at_fold(const Parser *parser);
Nodes parse_invoke_arguments(Parser *parser, Nodes parameters); /* in brackets; there may be more than `parameters` */

/* parse_reducer.c */
void parse_reducer(Parser *parser); /* what follows "reducer" */
const Node *parse_reducer_name(Parser *parser);
const Node *parse_allreduce(Parser *parser, const Token *start); /* what follows "allreduce", which is `start` */
Nodes parse_components(Parser *parser, Nodes like); /* a value of the type of each; in brackets if there are several */

#endif
