/* Ordinary pure Prolog, which kbshell and SWI-Prolog
   must answer alike. */
:- use_module(library(lists)).
:- dynamic visited/1, covered/0.
:- discontiguous edge/2.
:- table conn/2.
edge(a,b). edge(b,c). edge(c,a). edge(c,'New York'). edge('it''s', a).
conn(X,Y) :- edge(X,Y).
conn(X,Y) :- conn(X,Z), edge(Z,Y).
route(A,B,P) :- walk(A,B,[A],Q), reverse(Q,P).
walk(A,A,P,P).
walk(A,B,V,P) :- edge(A,C), \+ member(C,V), walk(C,B,[C|V],P).
qsort([],[]).
qsort([H|T],S) :- split(H,T,L,G), qsort(L,SL), qsort(G,SG), append(SL,[H|SG],S).
split(_,[],[],[]).
split(P,[X|T],[X|L],G) :- X =< P, split(P,T,L,G).
split(P,[X|T],L,[X|G]) :- X > P, split(P,T,L,G).
nrev([],[]).
nrev([H|T],R) :- nrev(T,RT), append(RT,[H],R).
sel(X,[X|T],T).
sel(X,[H|T],[H|R]) :- sel(X,T,R).
perm([],[]).
perm(L,[H|T]) :- sel(H,L,R), perm(R,T).
queens(Qs) :- perm([1,2,3,4,5,6],Qs), safe(Qs).
safe([]).
safe([Q|Qs]) :- no_attack(Q,Qs,1), safe(Qs).
no_attack(_,[],_).
no_attack(Q,[R|Qs],D) :- Q =\= R + D, Q =\= R - D, E is D + 1, no_attack(Q,Qs,E).
gcd(X,0,X) :- X > 0.
gcd(X,Y,G) :- Y > 0, Z is X mod Y, gcd(Y,Z,G).
add(0,Y,Y).
add(s(X),Y,s(Z)) :- add(X,Y,Z).
hanoi(0,_,_,_,[]).
hanoi(N,A,B,C,M) :- N > 0, K is N-1, hanoi(K,A,C,B,M1), hanoi(K,C,B,A,M2), append(M1,[A-B|M2],M).
d(x,1).
d(N,0) :- number(N).
d(U+V,DU+DV) :- d(U,DU), d(V,DV).
d(U*V,DU*V+U*DV) :- d(U,DU), d(V,DV).
ev(E,V) :- V is E.
ack(0,N,R) :- R is N+1.
ack(M,0,R) :- M>0, M1 is M-1, ack(M1,1,R).
ack(M,N,R) :- M>0, N>0, M1 is M-1, N1 is N-1, ack(M,N1,R1), ack(M1,R1,R).
even(0).
even(N) :- N > 0, M is N-1, odd(M).
odd(N) :- N > 0, M is N-1, even(M).
prime(N) :- between(2,30,N), \+ (between(2,N,D), D < N, N mod D =:= 0).
flat([],[]).
flat([H|T],F) :- is_list(H), flat(H,A), flat(T,B), append(A,B,F).
flat([H|T],[H|B]) :- \+ is_list(H), flat(T,B).
area(R,A) :- A is pi * R ** 2.
signum(X,S) :- ( X < 0, S = neg ; X =:= 0, S = zero ; X > 0, S = pos ).
rainy. wet :- rainy, \+ covered.
pal(L) :- reverse(L,L).
lastof(L,X) :- append(_,[X],L).
sub(S,L) :- append(_,R,L), append(S,_,R).
two(L) :- length(L,2), L = [a,b].
tree(nil,0).
tree(t(L,_,R),N) :- tree(L,A), tree(R,B), N is A+B+1.
ins(X,nil,t(nil,X,nil)).
ins(X,t(L,Y,R),t(M,Y,R)) :- X @< Y, ins(X,L,M).
ins(X,t(L,Y,R),t(L,Y,M)) :- X @> Y, ins(X,R,M).
sumto(N,S) :- sumto(N,0,S).
sumto(0,A,A).
sumto(N,A,S) :- N > 0, B is A+N, M is N-1, sumto(M,B,S).
notf(X) :- member(X,[f(1),g(2),'2',2]), X \= f(_).
