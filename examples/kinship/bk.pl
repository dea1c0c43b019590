% Some of the family tree of the Greek gods.

:- discontiguous father/2, mother/2.

father(uranus, cronus). mother(gaia, cronus).
father(uranus, rhea). mother(gaia, rhea).
father(uranus, oceanus). mother(gaia, oceanus).
father(uranus, tethys). mother(gaia, tethys).
father(uranus, coeus). mother(gaia, coeus).
father(uranus, phoebe). mother(gaia, phoebe).
father(uranus, iapetus). mother(gaia, iapetus).
father(cronus, zeus). mother(rhea, zeus).
father(cronus, hera). mother(rhea, hera).
father(cronus, poseidon). mother(rhea, poseidon).
father(cronus, demeter). mother(rhea, demeter).
father(cronus, hades). mother(rhea, hades).
father(coeus, leto). mother(phoebe, leto).
father(iapetus, atlas). mother(clymene, atlas).
father(iapetus, prometheus). mother(clymene, prometheus).
father(oceanus, clymene). mother(tethys, clymene).
father(oceanus, pleione). mother(tethys, pleione).
father(atlas, maia). mother(pleione, maia).
father(zeus, ares). mother(hera, ares).
father(zeus, hebe). mother(hera, hebe).
father(zeus, apollo). mother(leto, apollo).
father(zeus, artemis). mother(leto, artemis).
father(zeus, hermes). mother(maia, hermes).
father(zeus, persephone). mother(demeter, persephone).
father(ares, harmonia). mother(aphrodite, harmonia).
father(cadmus, semele). mother(harmonia, semele).
father(apollo, asclepius). mother(coronis, asclepius).
father(poseidon, triton). mother(amphitrite, triton).

parent(X, Y) :- father(X, Y).
parent(X, Y) :- mother(X, Y).
