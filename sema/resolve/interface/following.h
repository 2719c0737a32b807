#pragma once

#include "sema/resolve/model/context.h"

/// Assigning a domain resizes the arrays that follow it. An array follows a domain from when it is made, and
/// takes that along wherever it moves.
namespace toyc::sema {

// following.cpp

/// The place of the domain that an array made from this domain, array or sequence follows; or null.
const ir::Expr* domainPlaceOf(Context& context, const Value& value);
/// Makes a new array follow `domain`, which may be null. `element` is the type of those that it may gain.
void followDomain(Context& context, const ir::Expr* array, const ir::Expr* domain, const Value& element);
/// Whoever moves a value by its bytes says where its arrays have come to live, and when they leave there with
/// the program's code yet to run before they arrive.
void noteArrival(Context& context, const ir::Expr* place);
const ir::Expr* noteDeparture(Context& context, const ir::Expr* value);
void moveInto(Context& context, const ir::Expr* place, const ir::Expr* value);
void exchangeBytes(Context& context, const ir::Expr* left, const ir::Expr* right);
/// Call this before an array's buffer is freed.
void stopFollowing(Context& context, const ir::Expr* array);
/// A record's or class's type forgets the domain of an array type among its arguments. So an array that is
/// given to it as one of that type goes on following its own domain only if some such type's domain can
/// change.
void noteTypeArgument(Context& context, const Value& type);
void noteGivenTo(Context& context, const Composite& owner, const ir::Expr* array);
/// If this is a record's domain field, makes it keep its identity as the record moves.
void carryWithRecord(Context& context, const ir::Expr* domain);
/// Call this for each new variable or object's field that may be assigned.
void noteNewDomains(Context& context, const ir::Expr* place);
/// Reports that `what` is not supported, if this place holds a domain that can change.
void refuseIfAssigned(Context& context, const ir::Expr* domain, Span span, Name what, Name help);
/// `resolve` runs if the link turns out to be live.
void addLink(Context& context, tree::DomainLink link, std::function<void(tree::DomainLink&)> resolve);
/// Whether this may be a domain variable, or stand for one. It may be null.
bool hasIdentity(const ir::Expr* domain);
/// Makes live the links that have turned out to matter. Returns whether there were any.
bool resolveLiveLinks(Context& context);

// loans.cpp

/// Until the end of the current scope, a view that has just been made keeps up with its array. If the library
/// made it, `sources` are the arguments. Gives the view as a place.
Value lendView(Context& context, Value view, const Values& sources);
/// Makes such a view follow the domain by which it was sliced.
Value lendSlice(Context& context, Value view, const Value& whole, const Value& domain);
/// For a record's array, or a tuple of others' arrays, that gets another name: that name leads to its domain,
/// and keeps up with it. Gives the value to name.
Value lendDomainOf(Context& context, Value value);
/// The same for the domain in an array's type. Gives its place.
const ir::Expr* lendDomain(Context& context, const Value& domain);
/// Ends now those that were made since the frame had this many cleanups.
void endLoans(Context& context, size_t since);

// resizing.cpp

/// The function that the runtime calls to resize an array, whose `shape` holds `domainsIn` its type.
ir::Function* resizer(Context& context, const Type* array, const Type* shape);
/// The tuple that the runtime keeps for a follower of `count` domains.
const ir::Expr* makeShape(Context& context, size_t count, Exprs rest);
/// If this array is in a record, and is declared over another of its fields: that field. Otherwise null.
const ir::Expr* recordsDomainOf(Context& context, const ir::Expr* array);
/// A record moves, so its arrays are found from its domains instead. Gives the type of one of its fields,
/// with a copy for each domain of its own.
Value detachedFrom(Context& context, const ir::Expr* record, Value type);
void assignDomain(Context& context, const Value& domain, const Value& value);
/// A record's domain field that has arrays can only be assigned by name, where they can be found.
void requireNoDependents(Context& context, const Value& place);

}  // namespace toyc::sema
