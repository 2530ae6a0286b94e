/* Reads what `dxc -ast-dump` prints, which is the dump of Clang 3.7 and has not changed since DXC forked from it:
 *
 *     | `-ParmVarDecl 0x55d0 prev 0x55c0 <col:14, col:29> col:29 used c 'Colour':'vector<float, 3>' cinit
 *
 * Two characters of the margin are a level. After the place come marks, the name, the type as written and perhaps
 * without its typedefs, and more marks. Whatever lies within a kind of node that is not listed here is skipped. */
#include "kit/hlsl/tree.h"

static const struct kind_row {
    const char *word;
    hlsl_kind kind;
} kinds[] = {
    {"NamespaceDecl", HLSL_NAMESPACE},
    {"HLSLBufferDecl", HLSL_NAMESPACE},
    {"CXXRecordDecl", HLSL_STRUCT},
    {"public", HLSL_BASE},
    {"private", HLSL_BASE},
    {"FieldDecl", HLSL_FIELD},
    {"EnumDecl", HLSL_ENUM},
    {"TypedefDecl", HLSL_TYPEDEF},
    {"TypeAliasDecl", HLSL_TYPEDEF},
    {"FunctionDecl", HLSL_FUNCTION},
    {"CXXMethodDecl", HLSL_FUNCTION},
    {"ParmVarDecl", HLSL_PARAMETER},
    {"FunctionTemplateDecl", HLSL_TEMPLATE},
    {"ClassTemplateDecl", HLSL_TEMPLATE},
    {"TemplateTypeParmDecl", HLSL_TEMPLATE_PARAMETER},
    {"NonTypeTemplateParmDecl", HLSL_TEMPLATE_PARAMETER},
    {"ClassTemplateSpecializationDecl", HLSL_SPECIALIZATION},
    {"ClassTemplatePartialSpecializationDecl", HLSL_SPECIALIZATION},
    {"HLSLInAttr", HLSL_IN},
    {"HLSLOutAttr", HLSL_OUT},
    {"HLSLInOutAttr", HLSL_INOUT},
};

/* The dump leaves out what DXC itself declares. */
static const char built_in[] = "|-CXXRecordDecl col:1 struct RayDesc definition\n"
                               "| |-FieldDecl col:1 Origin 'float3'\n"
                               "| |-FieldDecl col:1 TMin 'float'\n"
                               "| |-FieldDecl col:1 Direction 'float3'\n"
                               "| `-FieldDecl col:1 TMax 'float'\n"
                               "|-CXXRecordDecl col:1 struct BuiltInTriangleIntersectionAttributes definition\n"
                               "| `-FieldDecl col:1 barycentrics 'float2'\n";

/* ---- One line ---- */

static hlsl_kind kind_of(const char *line)
{
    const kit_name word = {line, strcspn(line, " ")};
    for (const struct kind_row *row = kinds; row < kinds + RF_COUNT(kinds); row++)
        if (kit_same_name(word, kit_whole_name(row->word)))
            return row->kind;
    return HLSL_OTHER;
}

/* A path may hold anything, so this looks for the last column number that ends a word. */
static char *after_place(char *line)
{
    char *after = line + strcspn(line, " ");
    for (char *colon = strchr(line, ':'); colon; colon = strchr(colon + 1, ':')) {
        char *end = colon + 1 + strspn(colon + 1, "0123456789");
        if (end > colon + 1 && (!*end || *end == ' '))
            after = end;
    }
    return after + (*after == ' ');
}

/* Moves past the word if another follows it: a parameter may be called "used". */
static bool skip_word(char **at, const char *word)
{
    const size_t length = strlen(word);
    const bool found = !strncmp(*at, word, length) && (*at)[length] == ' ' && (*at)[length + 1] != '\'';
    *at += found ? length + 1 : 0;
    return found;
}

static bool has_word(const char *words, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at += length)
        if (at > words && at[-1] == ' ' && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static void read_type(hlsl_node *node, char *opening)
{
    char *closing = strrchr(opening, '\'');
    if (closing == opening)
        return;
    node->is_static = has_word(closing, "static");
    node->has_default = has_word(closing, "cinit");
    *closing = 0;
    const char *plain = strstr(opening, "':'");
    node->type = plain ? plain + strlen("':'") : opening + 1;
}

static void read_declaration(hlsl_node *node, char *line)
{
    char *at = after_place(line);
    node->is_repeat = memmem(line, (size_t)(at - line), " prev 0x", strlen(" prev 0x"));
    if (node->kind == HLSL_NAMESPACE && !strncmp(line, "HLSLBufferDecl", strlen("HLSLBufferDecl")))
        return;
    node->is_repeat |= skip_word(&at, "implicit");
    if (!skip_word(&at, "used"))
        skip_word(&at, "referenced");
    if (node->kind == HLSL_TEMPLATE_PARAMETER) { /* its name comes last */
        node->name = strrchr(at, ' ') ? strrchr(at, ' ') + 1 : "";
        return;
    }
    node->is_definition = has_word(at, "definition");
    if (!skip_word(&at, "struct"))
        skip_word(&at, "class");
    if (strchr(at, '\''))
        read_type(node, strchr(at, '\''));
    at[strcspn(at, " '")] = 0;
    node->name = node->is_definition && !strcmp(at, "definition") ? "" : at;
}

/* ---- The tree ---- */

static const char *full_name(rf_job *job, const hlsl_node *node)
{
    const char *outer = node->parent->full_name;
    if (node->parent->kind == HLSL_TEMPLATE || !*node->name)
        return outer;
    return *outer ? rf_sprintf(job, "%s::%s", outer, node->name) : node->name;
}

static hlsl_node *add_node(rf_job *job, hlsl_node *parent, hlsl_kind kind, char *line)
{
    hlsl_node *node = RF_NEW(job, hlsl_node, 1), *previous = parent->last;
    *node = (hlsl_node){.kind = kind, .name = "", .type = "", .parent = parent};
    read_declaration(node, line);
    node->full_name = full_name(job, node);
    if (previous) {
        const bool is_type = previous->kind == HLSL_STRUCT || previous->kind == HLSL_ENUM;
        node->unnamed = is_type && !*previous->name ? previous : previous->unnamed;
    }
    *(previous ? &previous->next : &parent->first) = node;
    return parent->last = node;
}

static void add_type(rf_job *job, hlsl_tree *tree, hlsl_node *node)
{
    const uint32_t position = kit_index_add(job, &tree->type_index, kit_whole_name(node->full_name), tree->types.count);
    if (position == tree->types.count)
        RF_PUSH(job, &tree->types, node);
    else if (node->kind != HLSL_TYPEDEF) /* as after `typedef struct Light Light;` */
        tree->types.at[position] = node;
}

static bool follows_its_pattern(const hlsl_node *node)
{
    if (node->parent->kind != HLSL_TEMPLATE)
        return false;
    const hlsl_node *pattern = node->parent->first;
    while (pattern->kind != HLSL_FUNCTION)
        pattern = pattern->next;
    return pattern != node;
}

static void index_node(rf_job *job, hlsl_tree *tree, hlsl_node *node)
{
    const bool is_type = node->kind == HLSL_TYPEDEF || node->kind == HLSL_ENUM;
    if (*node->name && (is_type || (node->kind == HLSL_STRUCT && node->is_definition)))
        add_type(job, tree, node);
    if (node->kind == HLSL_FUNCTION && !node->is_repeat && !follows_its_pattern(node))
        RF_PUSH(job, &tree->functions, node);
    if (node->kind == HLSL_SPECIALIZATION && node->parent->kind != HLSL_TEMPLATE) {
        const uint32_t *position = kit_index_find(&tree->type_index, kit_whole_name(node->full_name));
        if (position)
            tree->types.at[*position]->is_specialized = true;
    }
}

static void read_lines(rf_job *job, hlsl_tree *tree, char *text)
{
    hlsl_node *open = RF_NEW(job, hlsl_node, 1);
    *open = (hlsl_node){.kind = HLSL_NAMESPACE, .name = "", .full_name = "", .type = ""};
    size_t open_depth = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const size_t margin = strspn(line, "|` -"), depth = margin / 2;
        if (!depth || depth > open_depth + 1)
            continue;
        for (; open_depth >= depth; open_depth--)
            open = open->parent;
        const hlsl_kind kind = kind_of(line + margin);
        if (kind == HLSL_OTHER)
            continue;
        hlsl_node *node = add_node(job, open, kind, line + margin);
        index_node(job, tree, node);
        if (kind != HLSL_SPECIALIZATION) {
            open = node;
            open_depth++;
        }
    }
}

hlsl_tree hlsl_read_tree(rf_job *job, char *text)
{
    hlsl_tree tree = {0};
    read_lines(job, &tree, rf_strdup(job, built_in));
    read_lines(job, &tree, text);
    return tree;
}
