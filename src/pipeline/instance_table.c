#include "pipeline/instance_table.h"

#include "base/clock.h"

static struct span name_of(const struct member *member)
{
    return (struct span){member->name, member->name_length};
}

void roster_begin(struct roster *roster, int64_t mono)
{
    roster->met = 0;
    if (mono <= roster->mono)
        roster_end(roster);
    roster->elapsed = (double)(mono - roster->mono) / SECOND;
    roster->mono = mono;
}

static struct member *enrol(struct roster *roster, struct span name)
{
    struct member *member = xcalloc(1, roster->member_size + name.length + 1);

    /* Every listing compares the name, so it lies right behind its member. */
    member->name = (char *)member + roster->member_size;
    member->name_length = name.length;
    memcpy(member->name, name.data, name.length);
    member->index = roster->count;
    roster->members =
        xgrow(roster->members, roster->count, &roster->capacity, sizeof(struct member *));
    roster->members[roster->count++] = member;
    map_put(&roster->by_name, name, member);
    return member;
}

static void swap(struct roster *roster, size_t one, size_t other)
{
    struct member *member = roster->members[one];

    roster->members[one] = roster->members[other];
    roster->members[one]->index = one;
    roster->members[other] = member;
    member->index = other;
}

void *roster_meet(struct roster *roster, struct span name)
{
    struct member *member = roster->met < roster->count ? roster->members[roster->met] : NULL;

    if (member == NULL || !span_equal(name_of(member), name))
        member = map_get(&roster->by_name, name);
    if (member == NULL)
        member = enrol(roster, name);
    else if (member->index < roster->met)
        return NULL;
    else
        member->known = true;
    swap(roster, member->index, roster->met++);
    return member;
}

void roster_end(struct roster *roster)
{
    while (roster->count > roster->met) {
        struct member *member = roster->members[--roster->count];
        map_remove(&roster->by_name, name_of(member));
        if (roster->release != NULL)
            roster->release(member, roster->context);
        buf_free(&member->key);
        free(member);
    }
}

void roster_free(struct roster *roster)
{
    roster->met = 0;
    roster_end(roster);
    free(roster->members);
    map_free(&roster->by_name, NULL);
}
