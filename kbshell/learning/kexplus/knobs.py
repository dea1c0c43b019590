class K:
    bins=1.0; alpha=0.1; c0=0.3; ridge=6.0; pp=1.5; gam=1.0; minr=0.003; beam=6; top=3; pool=40; poolm=0.5; rounds=16; tau=0.03; sample=4000
    stop=0.003; roots=12; tol=1.0; thr=0.6; two=1.0; gap=4; k0=10; cs=2.0; cs2=0.0; sr=0.3; nu=0; fnu=0; twin=0.9; pat=1; steps=1.0; ga=0; final=1.0; sharp=1.5
